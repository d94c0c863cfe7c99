#include "core/scan.h"

#include "core/lane.h"
#include "core/streams.h"

enum {
    BATCHES_IN_MEMORY = 4,
    MIN_SPAN = 200000,
    QUICK_SCAN_MS = 20,
};

void read_init(struct read *read)
{
    *read = (struct read){
        .scans = g_array_new(FALSE, FALSE, sizeof(struct scan)),
        .in_memory = g_array_new(FALSE, FALSE, sizeof(int64_t)),
        .pauses = g_ptr_array_new_with_free_func(g_free),
        .rows = g_ptr_array_new_with_free_func(row_free),
    };
}

void read_destroy(struct read *read)
{
    g_array_unref(read->scans);
    g_array_unref(read->in_memory);
    g_ptr_array_unref(read->pauses);
    g_ptr_array_unref(read->rows);
}

static int weigh_slow_targets(struct flow *flow, int64_t now_ms)
{
    GHashTableIter iterator;
    void *value;
    int rows = 0;

    flow->slow_bytes = 0;
    g_hash_table_iter_init(&iterator, flow->targets);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        const struct target *target = value;

        if (target_is_slow(target, now_ms)) {
            rows += (int)target->rows.length;
            flow->slow_bytes += target->bytes;
        }
    }
    return rows;
}

bool read_begin(struct read *read, struct flow *flow, int64_t now_ms)
{
    const struct publisher_settings *publisher = &flow->settings->publisher;
    int rows = flow->rows - weigh_slow_targets(flow, now_ms);

    /* Half of what slow destinations have left: so some is left when the next one turns slow. */
    int64_t budget = (publisher->max_in_flight_bytes / publisher->workers - flow->slow_bytes) / 2;

    g_array_set_size(read->scans, 0);
    g_array_set_size(read->in_memory, 0);
    g_ptr_array_set_size(read->rows, 0);
    read->found = 0;
    read->found_bytes = 0;
    read->found_weight = 0;
    read->max_bytes = MAX(budget - (flow->bytes - flow->slow_bytes), 1);
    read->max_rows = (int)CLAMP(read->max_bytes / MAX(flow->row_bytes, 1), 1, publisher->batch_size);
    read->weight_bytes = 2 * read->max_bytes / read->max_rows;
    flow->round++;
    return rows == 0 || (rows <= (BATCHES_IN_MEMORY - 1) * publisher->batch_size && read->max_bytes > 1 &&
                         read->max_bytes >= budget / 4);
}

static void leave_out_rows_in_memory(struct read *read, const struct partition *partition, bool hot)
{
    for (const GList *link = partition->rows.head; link; link = link->next) {
        const struct row *row = link->data;

        if (hot ? row->lane == LANE_HOT && row->seq > partition->watermark : row->lane != LANE_HOT)
            g_array_append_val(read->in_memory, row->seq);
    }
}

bool read_plan_hot(struct read *read, struct flow *flow, int64_t horizon)
{
    guint count = flow->partitions->len;
    int64_t span = MAX(flow->span, MIN_SPAN);
    int busy = 0;

    for (guint i = 0; i < count; i++) {
        const struct partition *partition = flow->partitions->pdata[i];

        busy += partition->has_more && !partition->closing_ms;
    }
    flow->turn++;
    read->horizon = horizon;
    for (guint i = 0; i < count; i++) {
        struct partition *partition = flow->partitions->pdata[(flow->turn + i) % count];
        struct scan scan = {.partition = partition, .lane = LANE_HOT, .after = partition->watermark};

        if (partition->closing_ms)
            continue;
        /* A scan may only stop early among settled rows, or it could pass over a stream's earlier event. */
        scan.upto = horizon > scan.after && horizon - scan.after > span ? scan.after + span : INT64_MAX;
        scan.limit = MAX(read->max_rows / MAX(busy, 1), 1);
        g_array_append_val(read->scans, scan);
        leave_out_rows_in_memory(read, partition, true);
    }
    return read->scans->len > 0;
}

static int count_lanes_of(const GArray *due, const char *destination)
{
    int count = 0;

    for (guint i = 0; i < due->len; i++)
        count += g_str_equal(g_array_index(due, struct due_lane, i).destination, destination);
    return count;
}

static int expected_room(const struct flow *flow, const struct target *target, int64_t now_ms)
{
    return flow_room(flow, target, target->bytes / MAX(target->rows.length, 1), now_ms);
}

/* Lanes take turns at going first, as the first ones may use up the read. */
bool read_plan_lanes(struct read *read, struct flow *flow, const GArray *due, int64_t now_ms)
{
    flow->lane_turn++;
    for (guint i = 0; i < due->len; i++) {
        const struct due_lane *lane = &g_array_index(due, struct due_lane, (flow->lane_turn + i) % due->len);
        struct partition *partition = flow_find_partition(flow, lane->partition);

        if (lane->id == LANE_DELAYED || partition->closing_ms || partition->lanes_after != INT64_MIN)
            continue;
        const struct target *target = flow_target(flow, lane->destination);
        int room = expected_room(flow, target, now_ms);
        bool is_shared = lane->id == lane_of_destination(lane->partition, lane->destination);
        int stream_room = is_shared ? G_MAXINT : streams_room(flow, target, lane->id);
        struct scan scan = {.partition = partition, .lane = lane->id, .after = INT64_MIN, .upto = INT64_MAX};

        if (room == 0 || stream_room < flow->http_stream_rows / 2)
            continue;
        int sharers = room < read->max_rows ? count_lanes_of(due, lane->destination) : 1;

        room /= MAX(sharers, 1);
        scan.limit = MAX(MIN(MIN(room, stream_room), read->max_rows / (int)due->len), 1);
        g_array_append_val(read->scans, scan);
    }
    for (guint i = 0; i < flow->partitions->len; i++)
        leave_out_rows_in_memory(read, flow->partitions->pdata[i], false);
    return read->scans->len > 0;
}

void flow_list_blocked(struct flow *flow, GPtrArray *names, int64_t now_ms)
{
    GHashTableIter iterator;
    void *name;

    g_hash_table_iter_init(&iterator, flow->targets);
    while (g_hash_table_iter_next(&iterator, &name, NULL))
        if (expected_room(flow, flow_target(flow, name), now_ms) == 0)
            g_ptr_array_add(names, name);
}

bool read_count(struct read *read, int scan, int64_t size, int64_t extra_weight)
{
    bool keep = read->found_bytes < read->max_bytes;

    g_array_index(read->scans, struct scan, scan).found++;
    g_array_index(read->scans, struct scan, scan).cut |= !keep;
    read->found++;
    read->found_bytes += size;
    read->found_weight += 1 + extra_weight;
    read->last_scan = scan;
    return keep;
}

bool read_completed(const struct read *read, int index)
{
    const struct scan *scan = &g_array_index(read->scans, struct scan, index);

    return !scan->cut && scan->found < scan->limit &&
           (read->found_weight < read->max_rows || index < read->last_scan);
}

/* Rises at once and falls by halves, since reading too many large rows is what costs. */
static void learn_row_size(const struct read *read, struct flow *flow)
{
    if (read->found > 0)
        flow->row_bytes = MAX(read->found_bytes / read->found, flow->row_bytes / 2);
}

static void conclude_hot(const struct read *read, const struct scan *scan, bool completed)
{
    struct partition *partition = scan->partition;
    int64_t reached = completed ? scan->upto : scan->taken ? scan->last_seq : scan->after;

    partition->watermark = MAX(partition->watermark, MIN(reached, read->horizon));
    partition->has_more = reached != INT64_MAX && !scan->blocked;
    if (reached >= partition->lanes_after)
        partition->lanes_after = INT64_MIN;
}

void read_conclude(struct read *read, struct flow *flow, int64_t took_ms)
{
    bool bounded = false;

    for (guint i = 0; i < read->scans->len; i++) {
        const struct scan *scan = &g_array_index(read->scans, struct scan, i);
        bool completed = read_completed(read, (int)i);
        const struct lane_change change = {.partition = scan->partition->number, .id = scan->lane};

        bounded |= scan->upto != INT64_MAX;
        if (scan->lane == LANE_HOT)
            conclude_hot(read, scan, completed);
        else if (completed && !g_hash_table_contains(flow->lane_changes_by_id, &change))
            partition_open_lane(scan->partition, scan->lane);
    }
    /* Crosses a gap in the sequence in few steps. */
    bool in_gap = bounded && read->found == 0 && took_ms < QUICK_SCAN_MS;
    flow->span = in_gap ? MIN(MAX(flow->span, MIN_SPAN), INT64_MAX / 4) * 2 : MIN_SPAN;
    learn_row_size(read, flow);
}

void read_abandon(struct read *read, struct flow *flow)
{
    g_ptr_array_set_size(read->rows, 0);
    flow->span = MIN_SPAN;
    learn_row_size(read, flow);
}
