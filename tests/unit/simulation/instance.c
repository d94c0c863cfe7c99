#include "world.h"

enum {
    KEEPER_MS = 100,
    TRUSTED_MS = 1500,
    TURNS_A_TICK = 4,
};

static int64_t tell_time(struct host *host G_GNUC_UNUSED)
{
    return world.table.now_ms;
}

static void release(struct host *host, int partition)
{
    ((struct instance *)host)->is_released[partition] = true;
}

static void ignore_count(struct host *host G_GNUC_UNUSED, int events G_GNUC_UNUSED)
{
}

static void ignore_event(struct host *host G_GNUC_UNUSED, const struct delivery *delivery G_GNUC_UNUSED)
{
}

static void ignore_cause(struct host *host G_GNUC_UNUSED, const char *destination G_GNUC_UNUSED,
                         const char *cause G_GNUC_UNUSED)
{
}

void instance_start(struct instance *instance)
{
    *instance = (struct instance){
        .host = {tell_time, release, ignore_count, ignore_event, ignore_count, ignore_event, ignore_event,
                 ignore_cause},
        .routes = {{.event_type = "f", .topic = world.merges_topics ? "a" : "b", .continues = true},
                   {.event_type = "f", .name = "c", .url = "http://127.0.0.1/", .continues = true},
                   {.event_type = "f", .topic = "a"},
                   {.event_type = "c", .name = "c", .url = "http://127.0.0.1/"},
                   {.event_type = "b", .topic = world.merges_topics ? "a" : "b"},
                   {.event_type = "*", .topic = "a"}},
        .settings = {.publisher = {.workers = 1,
                                   .batch_size = world.batch_size,
                                   .poll_interval_ms = 100,
                                   .lease_ms = 2000,
                                   .distributed = true,
                                   .delivery = world.is_exactly_once,
                                   .max_event_bytes = 16 * ROW_BYTES,
                                   .max_in_flight_bytes = 40 * ROW_BYTES},
                     .retry = {.backoff_ms = 100, .max_backoff_ms = 1000},
                     .routes = instance->routes,
                     .route_count = G_N_ELEMENTS(instance->routes)},
        .assignment = {.claims = g_array_new(FALSE, FALSE, sizeof(struct claim))},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(instance->routes); i++) {
        instance->routes[i].max_attempts = 3;
        instance->routes[i].on_failure = world.on_failure;
        instance->routes[i].dead_letter_topic = world.has_dead_letters ? "d" : NULL;
    }
    for (int kind = 0; kind < SINK_COUNT; kind++)
        instance->sinks[kind] = sink_open(kind, &instance->assignment);
    horizon_finder_init(&instance->finder);
    instance->source = memory_source_open(&world.table, &instance->settings);
    instance->relay = relay_new(&instance->settings, &instance->host, instance->source, instance->sinks, NULL,
                                g_rand_int(world.random));
}

/* Its owner is not told. What that has leased may be sent by both it and the next one. */
void instance_lose_lease(int partition)
{
    world.table.partitions[partition].token = 0;
    for (guint id = 0; id < world.table.rows->len; id++)
        for (int branch = 0; branch < BRANCHES; branch++)
            world.history[id].of[branch].may_repeat |=
                row_at(id)->partition == partition && row_at(id)->of[branch].is_leased;
}

static struct claim *claim_at(const struct instance *instance, guint index)
{
    return &g_array_index(instance->assignment.claims, struct claim, index);
}

static bool holds(const struct claim *claim)
{
    return world.table.partitions[claim->lease.partition].token == claim->lease.token;
}

void instance_kill(struct instance *instance)
{
    for (guint i = 0; i < instance->assignment.claims->len; i++)
        if (holds(claim_at(instance, i)))
            instance_lose_lease(claim_at(instance, i)->lease.partition);
    for (int kind = 0; kind < SINK_COUNT; kind++)
        instance->sinks[kind]->close(instance->sinks[kind]);
    relay_free(instance->relay);
    instance->source->close(instance->source);
    horizon_finder_destroy(&instance->finder);
    g_array_unref(instance->assignment.claims);
}

static bool has_notices(int partition)
{
    for (guint i = 0; i < world.table.slots->len; i++) {
        const struct slot *slot = world.table.slots->pdata[i];

        if (slot->has_notice && slot->row->partition == partition)
            return true;
    }
    return false;
}

/* The keeper's round. Returns whether the assignment has news. */
static bool keep(struct instance *instance)
{
    struct assignment *assignment = &instance->assignment;
    bool is_claimed[PARTITIONS] = {false};

    horizon_observe(&instance->finder, world.table.slots->len, world.table.holders, world.table.now_ms);
    bool has_news = assignment->last_number != world.table.slots->len ||
                    !horizon_equal(&assignment->horizon, &instance->finder.horizon) ||
                    world.table.now_ms >= assignment->trusted_until_ms;

    assignment->horizon = instance->finder.horizon;
    assignment->last_number = world.table.slots->len;
    assignment->store_ms = 1000;
    assignment->trusted_until_ms = world.table.now_ms + TRUSTED_MS;
    for (guint i = 0; i < assignment->claims->len; i++) {
        struct claim *claim = claim_at(instance, i);

        has_news |= claim->state == CLAIM_MOVING;
        claim->state = !holds(claim)                  ? CLAIM_LOST
                       : claim->state == CLAIM_MOVING ? CLAIM_OWNED
                       : strikes(FAULT_HANDOVER, 50)  ? (pick(2) ? CLAIM_LEAVING : CLAIM_MOVING)
                                                      : claim->state;
        claim->has_changes = has_notices(claim->lease.partition);
        has_news |= claim->has_changes || claim->state != CLAIM_OWNED;
        is_claimed[claim->lease.partition] = true;
    }
    for (int i = 0; i < PARTITIONS && !assignment->is_stopping; i++) {
        if (world.table.partitions[i].token || is_claimed[i] || pick(INSTANCES) > 0)
            continue;
        g_array_append_vals(assignment->claims, &(struct claim){.lease = table_grant(&world.table, i)}, 1);
        has_news = true;
    }
    return has_news;
}

static void take_turn(struct instance *instance)
{
    struct error err;

    if (world.table.now_ms < instance->resume_ms)
        relay_step_without_source(instance->relay, &instance->assignment);
    else if (!relay_step(instance->relay, &instance->assignment, &err))
        instance->resume_ms = world.table.now_ms + pick(200);
    instance->wake_ms = relay_state(instance->relay).wake_ms;
    if (instance->resume_ms >= world.table.now_ms)
        instance->wake_ms = MIN(instance->wake_ms, instance->resume_ms);

    for (guint i = instance->assignment.claims->len; i-- > 0;) {
        struct claim *claim = claim_at(instance, i);

        claim->has_changes = false;
        if (!instance->is_released[claim->lease.partition])
            continue;
        instance->is_released[claim->lease.partition] = false;
        if (holds(claim))
            world.table.partitions[claim->lease.partition].token = 0;
        g_array_remove_index(instance->assignment.claims, i);
    }
    check_memory(instance);
    check_table();
}

/* A relay gets a turn only when it would be woken, so one that oversleeps is found out. */
void instance_tick(struct instance *instance)
{
    for (int kind = 0; kind < SINK_COUNT; kind++)
        if (sink_work(instance->sinks[kind]))
            instance->wake_ms = 0;
    if (world.table.now_ms < instance->frozen_until_ms)
        return;
    if (world.table.now_ms >= instance->keeper_ms) {
        instance->keeper_ms = world.table.now_ms + pick(2 * KEEPER_MS);
        if (keep(instance))
            instance->wake_ms = 0;
    }
    for (int turn = 0; turn < TURNS_A_TICK && instance->wake_ms <= world.table.now_ms; turn++)
        take_turn(instance);
    if (instance->assignment.is_stopping && instance->assignment.claims->len == 0) {
        instance_kill(instance);
        instance_start(instance);
    }
}
