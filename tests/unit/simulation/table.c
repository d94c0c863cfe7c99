/* The statements of sql/instance, on an array. Each is atomic, and each write is fenced by its lease. */
#include "core/lane.h"
#include "world.h"

enum {
    DUE_LANES = 6
};

static const char *const key_names[KEYS] = {"", "a", "b", "c", "d", "e", "f", "g"};

struct record *table_record_of(struct world *world, const struct row *row)
{
    return &world->records[g_ascii_strtoll(row->delivery.event.id, NULL, 10)];
}

bool table_lease_holds(const struct world *world, const struct partition *partition)
{
    return world->leases[partition->number].token == partition->token;
}

static gint by_seq(gconstpointer left, gconstpointer right)
{
    const struct record *a = *(struct record *const *)left;
    const struct record *b = *(struct record *const *)right;

    return (a->seq > b->seq) - (a->seq < b->seq);
}

static GPtrArray *select_pending(struct world *world, int partition, int64_t lane)
{
    GPtrArray *found = g_ptr_array_new();

    for (struct record *record = world->records; record < world->records + world->record_count; record++)
        if (record->lane == lane && record->partition == partition && record->committed_in &&
            record->status == EVENT_PENDING)
            g_ptr_array_add(found, record);
    g_ptr_array_sort(found, by_seq);
    return found;
}

static struct lane *find_lane(struct world *world, int partition, int64_t id)
{
    for (guint i = 0; i < world->lanes->len; i++) {
        struct lane *lane = &g_array_index(world->lanes, struct lane, i);

        if (lane->partition == partition && lane->id == id)
            return lane;
    }
    return NULL;
}

void table_load_partition(struct world *world, struct partition *partition)
{
    for (guint i = 0; i < world->lanes->len; i++) {
        const struct lane *lane = &g_array_index(world->lanes, struct lane, i);

        if (lane->partition != partition->number || lane->id <= 0)
            continue;
        g_autoptr(GPtrArray) parked = select_pending(world, lane->partition, lane->id);

        partition_close_lane(partition, lane->id);
        if (!lane->is_stream && parked->len > 0)
            partition->lanes_after =
                MAX(partition->lanes_after, ((struct record *)parked->pdata[parked->len - 1])->seq);
    }
}

static struct row *fetch(struct world *world, struct record *record, int scan)
{
    struct row *row = g_new0(struct row, 1);
    bool is_in_kafka = record->arrivals > 0 && record->destination < DESTINATIONS - 1;

    row->delivery.event = (struct event){
        .id = record->id,
        .event_type = destination_names[record->destination],
        .key = record->key == NO_KEY ? NULL : key_names[record->key],
    };
    row->scan = scan;
    row->seq = record->seq;
    row->attempts = record->attempts;
    row->size = record->size;
    row->oversize = record->oversize ? MAX_ROW_BYTES + 1 : 0;
    row->delay_ms = MAX(record->deliver_at_ms - world->now_ms, 0);
    record->own_faults += record->oversize;
    if (is_in_kafka && world->settings.publisher.delivery == DELIVERY_EXACTLY_ONCE)
        row->delivery.verdict = VERDICT_DELIVERED;
    return row;
}

static bool is_left_out(const struct read *read, int64_t seq)
{
    for (guint i = 0; i < read->in_memory->len; i++)
        if (g_array_index(read->in_memory, int64_t, i) == seq)
            return true;
    return false;
}

void table_read(struct world *world, struct read *read)
{
    for (int number = 0; number < (int)read->scans->len; number++) {
        const struct scan *scan = &g_array_index(read->scans, struct scan, number);
        g_autoptr(GPtrArray) pending = select_pending(world, scan->partition->number, scan->lane);

        if (!table_lease_holds(world, scan->partition))
            continue;
        for (guint i = 0;
             i < pending->len && scan->found < scan->limit && read->found_weight < read->max_rows; i++) {
            struct record *record = pending->pdata[i];

            if (record->seq > scan->after && record->seq <= scan->upto && !is_left_out(read, record->seq) &&
                read_count(read, number, record->size, record->size / read->weight_bytes))
                g_ptr_array_add(read->rows, fetch(world, record, number));
        }
    }
}

static struct record *locate(struct world *world, const struct row *row)
{
    struct record *record = table_record_of(world, row);

    if (!table_lease_holds(world, row->partition))
        return NULL;
    if (record->lane != row->lane || record->seq != row->seq || record->status != EVENT_PENDING)
        check_fail(world, "event %s was in memory twice", record->id);
    return record;
}

void table_mark(struct world *world, const GPtrArray *rows)
{
    for (guint i = 0; i < rows->len; i++) {
        struct record *record = locate(world, rows->pdata[i]);

        if (record) {
            record->status = EVENT_PROCESSED;
            record->lane = LANE_HOT;
        }
    }
}

static void record_lane(struct world *world, const struct lane_change *change)
{
    struct lane *lane = find_lane(world, change->partition, change->id);
    int64_t retry_at_ms = world->now_ms + change->delay_ms;

    if (!lane) {
        struct lane fresh = {.partition = change->partition,
                             .id = change->id,
                             .destination = g_intern_string(change->destination),
                             .is_stream = change->is_stream,
                             .retry_at_ms = retry_at_ms};

        g_array_append_val(world->lanes, fresh);
        lane = find_lane(world, change->partition, change->id);
    }
    if (change->id == LANE_DELAYED)
        lane->retry_at_ms = MIN(lane->retry_at_ms, retry_at_ms);
    else if (change->delay_ms > 0)
        lane->retry_at_ms = retry_at_ms;
    if (change->held) {
        lane->held = true;
        lane->held_by = change->held_by;
    }
    world->coverage->held += change->held;
    world->coverage->delayed += change->id == LANE_DELAYED;
    world->coverage->parked_streams += change->is_stream;
    world->coverage->parked_destinations += change->id > 0 && !change->is_stream;
}

void table_park(struct world *world, const struct flow *flow)
{
    for (guint i = 0; i < flow->parked->len + flow->refiled->len; i++) {
        const struct row *row =
            i < flow->parked->len ? flow->parked->pdata[i] : flow->refiled->pdata[i - flow->parked->len];
        struct record *record = locate(world, row);

        if (!record)
            continue;
        record->lane = row->next_lane;
        record->attempts = row->charged ? row->attempts : record->attempts;
        world->coverage->charged += row->charged;
        if (row->next_lane == LANE_FAILED) {
            record->status = EVENT_FAILED;
            record->unordered |= row->delivery.route->on_failure == ON_FAILURE_CONTINUE;
        }
    }
    for (guint i = 0; i < flow->lane_changes->len; i++) {
        const struct lane_change *change = flow->lane_changes->pdata[i];

        if (table_lease_holds(world, flow_find_partition(flow, change->partition)))
            record_lane(world, change);
    }
}

static gint by_urgency(gconstpointer left, gconstpointer right)
{
    const struct lane *a = left;
    const struct lane *b = right;

    if ((a->id == LANE_DELAYED) != (b->id == LANE_DELAYED))
        return a->id == LANE_DELAYED ? -1 : 1;
    return (a->retry_at_ms > b->retry_at_ms) - (a->retry_at_ms < b->retry_at_ms);
}

void table_list_due(struct world *world, const struct flow *flow, const GPtrArray *blocked, GArray *due)
{
    g_array_sort(world->lanes, by_urgency);
    for (guint i = 0; i < world->lanes->len && due->len < DUE_LANES; i++) {
        const struct lane *lane = &g_array_index(world->lanes, struct lane, i);
        struct due_lane found = {
            .partition = lane->partition, .id = lane->id, .destination = lane->destination};

        if (!lane->held && lane->retry_at_ms <= world->now_ms && flow_find_partition(flow, lane->partition) &&
            !g_ptr_array_find_with_equal_func((GPtrArray *)blocked, lane->destination, g_str_equal, NULL))
            g_array_append_val(due, found);
    }
}

void table_tidy_lane(struct world *world, int partition, int64_t id)
{
    g_autoptr(GPtrArray) waiting = select_pending(world, partition, id);
    struct lane *lane = find_lane(world, partition, id);

    if (!lane || lane->held)
        return;
    if (waiting->len == 0) {
        g_array_remove_index(world->lanes, lane - &g_array_index(world->lanes, struct lane, 0));
    } else if (id == LANE_DELAYED) {
        lane->retry_at_ms = INT64_MAX;
        for (guint i = 0; i < waiting->len; i++)
            lane->retry_at_ms = MIN(lane->retry_at_ms, ((struct record *)waiting->pdata[i])->deliver_at_ms);
    }
}

void table_release_delayed(struct world *world, int partition)
{
    g_autoptr(GPtrArray) waiting = select_pending(world, partition, LANE_DELAYED);

    for (guint i = 0; i < waiting->len; i++) {
        struct record *record = waiting->pdata[i];

        if (record->deliver_at_ms <= world->now_ms) {
            record->lane = LANE_HOT;
            record->seq = ++world->sequence;
        }
    }
}
