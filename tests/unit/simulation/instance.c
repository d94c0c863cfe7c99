/* A keeper and one worker, as pipeline/ drives the core, but with their steps in any order. */
#include "core/admit.h"
#include "core/lane.h"
#include "instance/share.h"
#include "world.h"

void instance_start(struct world *world, struct instance *instance)
{
    /* Leases that its last life left behind stay taken until that life expires. */
    if (world->now_ms < instance->expires_ms)
        return;
    for (int i = 0; i < PARTITIONS; i++)
        if (world->leases[i].owner == instance)
            world->leases[i] = (struct lease){0};
    *instance = (struct instance){
        .world = world,
        .flow = flow_new(&world->settings, destinations_gate, world, g_rand_int(world->random)),
        .last_value = world->sequence,
        .started_in = world->step,
        .answered = g_ptr_array_new(),
    };
    instance->flow->http_stream_rows = 2 << world_pick(world, 4);
    instance->distributed = !world_one_in(world, 6);
    for (int way = 0; way < WAY_COUNT; way++)
        instance->in_flight[way] = g_ptr_array_new();
    read_init(&instance->read);
    horizon_init(&instance->horizon);
}

void instance_end(struct instance *instance)
{
    for (int way = 0; way < WAY_COUNT; way++)
        g_ptr_array_unref(instance->in_flight[way]);
    g_ptr_array_unref(instance->answered);
    horizon_destroy(&instance->horizon);
    read_destroy(&instance->read);
    flow_free(g_steal_pointer(&instance->flow));
}

static gint by_age(gconstpointer left, gconstpointer right)
{
    return (*(struct instance *const *)left)->started_in - (*(struct instance *const *)right)->started_in;
}

static int work_out_share(struct instance *self)
{
    g_autoptr(GPtrArray) alive = g_ptr_array_new();
    bool distributed[INSTANCES];
    guint place = 0;
    int total = 0;

    for (struct instance *other = self->world->instances; other < self->world->instances + INSTANCES; other++)
        if (other->expires_ms > self->world->now_ms)
            g_ptr_array_add(alive, other);
    g_ptr_array_sort(alive, by_age);
    g_ptr_array_find(alive, self, &place);
    for (guint i = 0; i < alive->len; i++)
        distributed[i] = ((struct instance *)alive->pdata[i])->distributed;
    for (guint i = 0; i < alive->len; i++)
        total += share_of(PARTITIONS, distributed, (int)alive->len, (int)i);
    if (total != PARTITIONS)
        check_fail(self->world, "the shares add up to %d", total);
    return share_of(PARTITIONS, distributed, (int)alive->len, (int)place);
}

static void acquire(struct instance *instance, int number)
{
    struct world *world = instance->world;
    int64_t token = ++world->last_token;

    world->leases[number] = (struct lease){.token = token, .owner = instance};
    table_load_partition(world, flow_add_partition(instance->flow, number, token, world->watermarks[number]));
}

static void heartbeat(struct instance *instance)
{
    struct world *world = instance->world;
    int kept = 0;

    instance->expires_ms = world->now_ms + LEASE_MS;
    instance->share = instance->leaving ? 0 : work_out_share(instance);
    for (int i = 0; i < PARTITIONS; i++) {
        struct partition *partition = flow_find_partition(instance->flow, i);

        if (world->leases[i].owner && world->leases[i].owner->expires_ms <= world->now_ms) {
            world->leases[i] = (struct lease){0};
            world->may_repeat = true;
            world->coverage->takeovers++;
        }
        if (!partition || partition->closing_ms)
            continue;
        if (!table_lease_holds(world, partition) || kept == instance->share)
            partition->closing_ms = world->now_ms;
        else
            kept++;
    }
    for (int i = 0; i < PARTITIONS && kept < instance->share; i++) {
        if (!world->leases[i].token && !flow_find_partition(instance->flow, i)) {
            acquire(instance, i);
            kept++;
        }
    }
}

/* Each look finishes the last one, so that writers get between the sequence's value and its holders. */
static void look(struct instance *instance)
{
    g_autoptr(GPtrArray) holders = g_ptr_array_new_with_free_func(g_free);

    application_list_holders(instance->world, holders);
    horizon_observe(&instance->horizon, instance->last_value, (const char *const *)holders->pdata);
    instance->last_value = instance->world->sequence;
}

/* Marks are gathered across reads, but go before any parking. */
static void write_outcomes(struct instance *instance)
{
    if (instance->flow->parked->len == 0 && !world_one_in(instance->world, 3))
        return;
    table_mark(instance->world, instance->flow->delivered);
    flow_release_delivered(instance->flow);
    streams_refile(instance->flow);
    table_park(instance->world, instance->flow);
    flow_release_parked(instance->flow);
}

static bool take_in(struct instance *instance)
{
    struct world *world = instance->world;
    g_autoptr(GPtrArray) admitted = g_ptr_array_new();

    table_read(world, &instance->read);
    if (world->weather.outages && world_one_in(world, 30)) {
        read_abandon(&instance->read, instance->flow);
        return false;
    }
    flow_admit(instance->flow, &instance->read, admitted, world->now_ms);
    read_conclude(&instance->read, instance->flow, 0);

    /* Their stamp failed. */
    for (guint i = 0; world->weather.outages && i < admitted->len; i++) {
        struct delivery *delivery = admitted->pdata[i];

        if (delivery->verdict == VERDICT_NONE && world_one_in(world, 50))
            delivery->verdict = VERDICT_RETURNED;
    }
    return true;
}

static void read_hot(struct instance *instance)
{
    write_outcomes(instance);
    if (read_begin(&instance->read, instance->flow, instance->world->now_ms) &&
        read_plan_hot(&instance->read, instance->flow, instance->horizon.settled))
        take_in(instance);
}

static void tidy_opened(struct instance *instance)
{
    for (guint i = 0; i < instance->read.scans->len; i++) {
        const struct scan *scan = &g_array_index(instance->read.scans, struct scan, i);

        if (scan->found == 0 && !partition_lane_is_closed(scan->partition, scan->lane) &&
            table_lease_holds(instance->world, scan->partition))
            table_tidy_lane(instance->world, scan->partition->number, scan->lane);
    }
}

static void read_lanes(struct instance *instance)
{
    struct world *world = instance->world;
    struct flow *flow = instance->flow;
    g_autoptr(GPtrArray) blocked = g_ptr_array_new();
    g_autoptr(GArray) due = g_array_new(FALSE, FALSE, sizeof(struct due_lane));

    write_outcomes(instance);
    if (!read_begin(&instance->read, flow, world->now_ms))
        return;
    flow_list_blocked(flow, blocked, world->now_ms);
    table_list_due(world, flow, blocked, due);
    for (guint i = 0; i < due->len; i++) {
        const struct due_lane *lane = &g_array_index(due, struct due_lane, i);

        if (lane->id == LANE_DELAYED &&
            table_lease_holds(world, flow_find_partition(flow, lane->partition))) {
            table_release_delayed(world, lane->partition);
            table_tidy_lane(world, lane->partition, lane->id);
        }
    }
    if (read_plan_lanes(&instance->read, flow, due, world->now_ms) && take_in(instance))
        tidy_opened(instance);
}

static void exchange_with_sinks(struct instance *instance)
{
    struct world *world = instance->world;
    guint reports = world_one_in(world, 4) ? instance->answered->len / 2 : instance->answered->len;

    for (; reports > 0; reports--)
        streams_report(instance->flow, g_ptr_array_remove_index(instance->answered, 0), world->now_ms);
    streams_dispatch(instance->flow, destinations_accept, instance, instance->in_flight, world->now_ms);
    for (guint i = 1; i < instance->in_flight[WAY_MAIN]->len; i++) {
        struct row **rows = (struct row **)instance->in_flight[WAY_MAIN]->pdata;

        world->coverage->pipelined += rows[i]->stream == rows[i - 1]->stream;
    }
}

static void keep_house(struct instance *instance)
{
    struct world *world = instance->world;

    for (guint i = instance->flow->partitions->len; i-- > 0;) {
        struct partition *partition = instance->flow->partitions->pdata[i];
        bool holds = table_lease_holds(world, partition);

        if (holds)
            world->watermarks[partition->number] = partition_safe_watermark(partition);
        partition->stopped |= partition->closing_ms && world_one_in(world, 4);
        if (!partition->closing_ms || partition->rows.length > 0)
            continue;
        if (holds)
            world->leases[partition->number] = (struct lease){0};
        world->coverage->handovers += holds;
        flow_remove_partition(instance->flow, partition);
    }
    flow_forget_idle_targets(instance->flow, world->now_ms);
    if (instance->leaving && instance->flow->partitions->len == 0) {
        instance->expires_ms = 0;
        instance_end(instance);
    }
}

void instance_step(struct instance *instance)
{
    static void (*const steps[])(struct instance *) = {
        heartbeat, look, read_hot, read_hot, read_lanes, exchange_with_sinks, exchange_with_sinks, keep_house,
    };
    struct world *world = instance->world;
    int parked_before = world->coverage->parked_destinations;

    steps[world_pick(world, G_N_ELEMENTS(steps))](instance);

    /* The worst time to crash: later rows are parked, and earlier ones are still in the hot lane. */
    if (world->weather.crashes && world->coverage->parked_destinations > parked_before &&
        instance->flow->rows > 0 && world_one_in(world, 8)) {
        world->may_repeat = true;
        instance_end(instance);
    }
}
