/* The three ways out of a worker, and the brokers and the HTTP server behind them. */
#include "world.h"

bool destinations_gate(void *world, const struct target *target, struct error *err)
{
    for (int i = 0; i < DESTINATIONS; i++) {
        if (((struct world *)world)->paused[i] && g_str_equal(target->name, destination_names[i])) {
            g_strlcpy(err->message, "paused", sizeof err->message);
            return false;
        }
    }
    return true;
}

/* A broken producer takes nothing until all its rows have been reported; then a new one takes its place. */
bool destinations_accept(void *context, enum way way)
{
    struct instance *instance = context;

    if (way != WAY_MAIN || !instance->producer.broken)
        return true;
    if (instance->in_flight[WAY_MAIN]->len > 0 || instance->answered->len > 0)
        return false;
    instance->producer = (struct producer){0};
    instance->flow->producer++;
    return true;
}

static void answer(struct instance *instance, struct row *row, enum verdict verdict)
{
    row->delivery.verdict = verdict;
    row->delivery.reason = verdict == VERDICT_DELIVERED ? NULL : g_strdup("simulated");
    g_ptr_array_add(instance->answered, row);
}

static enum verdict obstacle(struct world *world, struct record *record, enum way way)
{
    if (world->down[record->destination])
        return way == WAY_HTTP ? VERDICT_UNANSWERED : VERDICT_UNAVAILABLE;
    if (record->refusals_left > 0 && way != WAY_MAIN) {
        record->refusals_left--;
        return VERDICT_REJECTED;
    }
    if (way == WAY_MAIN &&
        (record->refusals_left > 0 || (world->weather.bad_events && world_one_in(world, 80))))
        return VERDICT_SUSPECT;
    return world->weather.outages && world_one_in(world, world->climate.failed_send_odds) ? VERDICT_RETURNED
                                                                                          : VERDICT_NONE;
}

static bool is_transactional(const struct world *world, enum way way)
{
    return way != WAY_HTTP && world->settings.publisher.delivery == DELIVERY_EXACTLY_ONCE;
}

/* A new owner has fenced the old one's transactions. */
static bool is_fenced(const struct world *world, const struct row *row, enum way way)
{
    return is_transactional(world, way) && !table_lease_holds(world, row->partition);
}

static enum verdict deliver(struct world *world, struct row *row, enum way way)
{
    struct record *record = table_record_of(world, row);
    enum verdict verdict = is_fenced(world, row, way) ? VERDICT_RETURNED : obstacle(world, record, way);

    if (verdict == VERDICT_NONE) {
        bool ack_is_lost =
            world->weather.lost_acks && !is_transactional(world, way) && world_one_in(world, 30);
        enum verdict silence = way == WAY_HTTP ? VERDICT_UNANSWERED : VERDICT_RETURNED;

        check_arrival(world, record);
        world->may_repeat |= ack_is_lost;
        verdict = ack_is_lost ? silence : VERDICT_DELIVERED;
    }
    record->own_faults += verdict == VERDICT_REJECTED || verdict == VERDICT_UNANSWERED;
    return verdict;
}

/* In order for each topic. A failure keeps later events out only where the broker knows the producer. */
static void answer_gapless(struct instance *instance, int destination)
{
    struct producer *producer = &instance->producer;
    GPtrArray *in_flight = instance->in_flight[WAY_MAIN];

    for (guint i = 0; i < in_flight->len; i++) {
        if (table_record_of(instance->world, in_flight->pdata[i])->destination != destination)
            continue;
        struct row *row = g_ptr_array_remove_index(in_flight, i--);
        enum verdict verdict =
            producer->halted[destination] ? VERDICT_RETURNED : deliver(instance->world, row, WAY_MAIN);

        producer->broken |= verdict != VERDICT_DELIVERED;
        producer->halted[destination] |= verdict != VERDICT_DELIVERED && producer->known[destination];
        producer->known[destination] |= verdict == VERDICT_DELIVERED && !producer->broken;
        answer(instance, row, verdict);
        if (world_one_in(instance->world, 4))
            return;
    }
}

/* All that is in flight is committed, or none of it. */
static void answer_transaction(struct instance *instance)
{
    struct world *world = instance->world;
    GPtrArray *in_flight = instance->in_flight[WAY_MAIN];
    enum verdict failure = instance->producer.broken ? VERDICT_RETURNED : VERDICT_NONE;
    guint culprit = 0;

    for (guint i = 0; i < in_flight->len && failure == VERDICT_NONE; i++) {
        struct row *row = in_flight->pdata[culprit = i];

        failure = is_fenced(world, row, WAY_MAIN) ? VERDICT_RETURNED
                                                  : obstacle(world, table_record_of(world, row), WAY_MAIN);
    }
    instance->producer.broken = failure != VERDICT_NONE;
    for (guint i = 0; i < in_flight->len; i++) {
        if (failure == VERDICT_NONE) {
            check_arrival(world, table_record_of(world, in_flight->pdata[i]));
            answer(instance, in_flight->pdata[i], VERDICT_DELIVERED);
        } else {
            answer(instance, in_flight->pdata[i], i == culprit ? failure : VERDICT_RETURNED);
        }
    }
    g_ptr_array_set_size(in_flight, 0);
}

/* In any order. */
static void answer_singly(struct instance *instance, enum way way)
{
    struct world *world = instance->world;
    GPtrArray *in_flight = instance->in_flight[way];

    for (int tries = 0; tries < 3 && in_flight->len > 0; tries++) {
        struct row *row = in_flight->pdata[world_pick(world, (int)in_flight->len)];

        if (!world->stalled[table_record_of(world, row)->destination]) {
            g_ptr_array_remove(in_flight, row);
            answer(instance, row, deliver(world, row, way));
        }
    }
}

void destinations_answer(struct instance *instance)
{
    struct world *world = instance->world;
    int topic = world_pick(world, DESTINATIONS - 1);

    answer_singly(instance, world_one_in(world, 2) ? WAY_CAREFUL : WAY_HTTP);
    if (world->stalled[topic])
        return;
    if (is_transactional(world, WAY_MAIN))
        answer_transaction(instance);
    else
        answer_gapless(instance, topic);
}
