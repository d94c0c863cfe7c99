/* The guarantees, judged from the table and the arrivals. It asks the core for no opinion. */
#include "core/lane.h"
#include "world.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

void check_fail(const struct world *world, const char *format, ...)
{
    char text[200];
    va_list arguments;

    va_start(arguments, format);
    g_vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fail_msg("seed %u, step %d: %s", world->seed, world->step, text);
}

static bool must_precede(const struct record *earlier, const struct record *later)
{
    if (earlier->key == NO_KEY || earlier->key != later->key || earlier->destination != later->destination ||
        earlier->unordered || later->unordered || !earlier->committed_in)
        return false;
    return earlier->transaction == later->transaction || earlier->committed_in < later->inserted_in;
}

void check_arrival(struct world *world, struct record *record)
{
    bool exactly_once =
        world->settings.publisher.delivery == DELIVERY_EXACTLY_ONCE && record->destination < DESTINATIONS - 1;

    if (world->now_ms < record->deliver_at_ms)
        check_fail(world, "event %s arrived before its time", record->id);
    if (record->arrivals++ > 0) {
        if (exactly_once || !world->may_repeat)
            check_fail(world, "event %s arrived twice without cause", record->id);
        world->coverage->repeated++;
        return;
    }
    for (const struct record *earlier = world->records; earlier < record; earlier++)
        if (earlier->arrivals == 0 && must_precede(earlier, record))
            check_fail(world, "event %s overtook event %s", record->id, earlier->id);
    world->coverage->delivered++;
}

static bool is_in_memory(const struct partition *partition, const struct record *record)
{
    for (const GList *link = partition->rows.head; link; link = link->next)
        if (((const struct row *)link->data)->delivery.event.id == record->id)
            return true;
    return false;
}

static bool lane_exists(const struct world *world, const struct record *record)
{
    for (guint i = 0; i < world->lanes->len; i++) {
        const struct lane *lane = &g_array_index(world->lanes, struct lane, i);

        if (lane->id == record->lane && lane->partition == record->partition)
            return true;
    }
    return false;
}

static bool transaction_is_open(const struct world *world, const struct record *record)
{
    for (int i = 0; i < WRITERS; i++)
        if (world->writers[i].transaction == record->transaction)
            return true;
    return false;
}

static void check_can_be_found(const struct world *world, const struct record *record)
{
    const struct instance *owner = world->leases[record->partition].owner;
    const struct partition *partition =
        owner && owner->flow ? flow_find_partition(owner->flow, record->partition) : NULL;

    if (record->lane != LANE_HOT) {
        if (!lane_exists(world, record))
            check_fail(world, "event %s waits in a lane that nobody knows of", record->id);
    } else if (record->seq <= world->watermarks[record->partition]) {
        check_fail(world, "the stored watermark has passed event %s", record->id);
    } else if (partition && record->seq <= partition->watermark && !is_in_memory(partition, record)) {
        check_fail(world, "the owner's watermark has passed event %s", record->id);
    }
}

static void check_record(const struct world *world, const struct record *record)
{
    int max_attempts = world->routes[0].max_attempts;

    if (record->status == EVENT_PROCESSED && record->arrivals == 0)
        check_fail(world, "event %s is processed but never arrived", record->id);
    if (record->attempts > record->own_faults)
        check_fail(world, "event %s was charged for a fault that was not its own", record->id);
    if (record->status != EVENT_CANCELLED &&
        (record->status == EVENT_FAILED) != (record->attempts >= max_attempts))
        check_fail(world, "event %s has status %d after %d attempts", record->id, record->status,
                   record->attempts);
    if (record->status == EVENT_PENDING && (record->committed_in || transaction_is_open(world, record)))
        check_can_be_found(world, record);
}

static void check_memory(const struct world *world, const struct flow *flow)
{
    int64_t bytes = 0;

    for (guint i = 0; i < flow->partitions->len; i++)
        for (const GList *link = ((struct partition *)flow->partitions->pdata[i])->rows.head; link;
             link = link->next)
            bytes += ((const struct row *)link->data)->size;
    /* Each destination may have one event beyond the budget, or a stalled one would stop the rest. */
    if (bytes > world->settings.publisher.max_in_flight_bytes + (int64_t)DESTINATIONS * MAX_ROW_BYTES)
        check_fail(world, "a worker holds %" G_GINT64_FORMAT " bytes", bytes);
    if (bytes != flow->bytes)
        check_fail(world, "a worker has lost count of its bytes");
}

void check_invariants(const struct world *world)
{
    for (int i = 0; i < world->record_count; i++)
        check_record(world, &world->records[i]);
    for (int i = 0; i < INSTANCES; i++)
        if (world->instances[i].flow)
            check_memory(world, world->instances[i].flow);
}

bool check_is_at_rest(const struct world *world)
{
    for (const struct record *record = world->records; record < world->records + world->record_count;
         record++)
        if (record->committed_in && record->status != EVENT_PROCESSED && record->status != EVENT_CANCELLED)
            return false;
    for (const struct instance *instance = world->instances; instance < world->instances + INSTANCES;
         instance++)
        if (instance->flow && ((int)instance->flow->partitions->len != instance->share ||
                               instance->flow->rows > 0 || g_hash_table_size(instance->flow->streams) > 0))
            return false;
    return world->lanes->len == 0;
}
