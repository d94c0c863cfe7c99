#include "core/flow.h"

#include "base/text.h"
#include "core/lane.h"

#include <string.h>

enum {
    MAX_SHOWN_KEY = 500,
    HTTP_STREAM_ROWS = 64,
};

static void partition_free(void *pointer)
{
    struct partition *partition = pointer;

    for (GList *link; (link = g_queue_pop_head_link(&partition->rows));)
        row_free(link->data);
    g_hash_table_destroy(partition->closed);
    g_free(partition);
}

static void lane_change_free(void *pointer)
{
    struct lane_change *change = pointer;

    g_free(change->destination);
    g_free(change->key);
    g_free(change->cause);
    g_free(change);
}

static gboolean same_lane(const void *left, const void *right)
{
    const struct lane_change *a = left;
    const struct lane_change *b = right;

    return a->id == b->id && a->partition == b->partition;
}

static guint hash_lane(const void *change)
{
    return g_int64_hash(&((const struct lane_change *)change)->id);
}

struct flow *flow_new(const struct settings *settings, flow_gate *gate, void *gate_context, uint32_t seed)
{
    struct flow *flow = g_new0(struct flow, 1);

    flow->settings = settings;
    flow->gate = gate;
    flow->gate_context = gate_context;
    flow->round = flow->producer = 1;
    flow->random = g_rand_new_with_seed(seed);
    flow->partitions = g_ptr_array_new_with_free_func(partition_free);
    flow->targets = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, target_free);
    flow->streams = g_hash_table_new_full(g_int64_hash, g_int64_equal, NULL, g_free);
    flow->row_bytes = settings->publisher.max_event_bytes / 16;
    flow->http_stream_rows = HTTP_STREAM_ROWS;
    flow->delivered = g_ptr_array_new();
    flow->parked = g_ptr_array_new();
    flow->refiled = g_ptr_array_new();
    flow->lane_changes = g_ptr_array_new_with_free_func(lane_change_free);
    flow->lane_changes_by_id = g_hash_table_new(hash_lane, same_lane);
    flow->name = g_string_new(NULL);
    message_init(&flow->message);
    return flow;
}

void flow_free(struct flow *flow)
{
    if (!flow)
        return;
    message_destroy(&flow->message);
    g_string_free(flow->name, TRUE);
    g_hash_table_destroy(flow->lane_changes_by_id);
    g_ptr_array_unref(flow->lane_changes);
    g_ptr_array_unref(flow->refiled);
    g_ptr_array_unref(flow->parked);
    g_ptr_array_unref(flow->delivered);
    g_hash_table_destroy(flow->streams);
    g_hash_table_destroy(flow->targets);
    g_ptr_array_unref(flow->partitions);
    g_rand_free(flow->random);
    g_free(flow);
}

struct partition *flow_add_partition(struct flow *flow, int number, int64_t token, int64_t watermark)
{
    struct partition *partition = g_new(struct partition, 1);

    *partition = (struct partition){
        .number = number,
        .token = token,
        .watermark = watermark,
        .stored_watermark = watermark,
        .lanes_after = INT64_MIN,
        .recheck_after = INT64_MIN,
        .closed = g_hash_table_new(NULL, NULL),
        .has_more = true,
    };
    g_ptr_array_add(flow->partitions, partition);
    return partition;
}

void flow_remove_partition(struct flow *flow, struct partition *partition)
{
    g_assert(partition->rows.length == 0);
    g_ptr_array_remove(flow->partitions, partition);
}

struct partition *flow_find_partition(const struct flow *flow, int number)
{
    for (guint i = 0; i < flow->partitions->len; i++) {
        struct partition *partition = flow->partitions->pdata[i];

        if (partition->number == number)
            return partition;
    }
    return NULL;
}

/* A lane is its own key, so that a hundred thousand held streams cost two megabytes. */
static void *lane_key(int64_t lane)
{
    _Static_assert(sizeof(void *) == sizeof lane, "a 64-bit platform is required");
    return GSIZE_TO_POINTER(lane); // NOLINT(performance-no-int-to-ptr)
}

void partition_close_lane(struct partition *partition, int64_t lane)
{
    g_hash_table_add(partition->closed, lane_key(lane));
}

void partition_open_lane(struct partition *partition, int64_t lane)
{
    g_hash_table_remove(partition->closed, lane_key(lane));
}

bool partition_lane_is_closed(const struct partition *partition, int64_t lane)
{
    return g_hash_table_contains(partition->closed, lane_key(lane));
}

int64_t partition_safe_watermark(const struct partition *partition)
{
    int64_t watermark = partition->watermark;

    for (const GList *link = partition->rows.head; link; link = link->next) {
        const struct row *row = link->data;

        if (row->lane == LANE_HOT)
            watermark = MIN(watermark, row->seq - 1);
    }
    return watermark;
}

static bool names_http_route(const struct settings *settings, const char *name)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (settings->routes[i].url && strcmp(settings->routes[i].name, name) == 0)
            return true;
    return false;
}

struct target *flow_target(struct flow *flow, const char *name)
{
    struct target *target = g_hash_table_lookup(flow->targets, name);

    if (!target) {
        target = target_new(name, names_http_route(flow->settings, name));
        g_hash_table_insert(flow->targets, target->name, target);
    }
    if (target->asked_in != flow->round) {
        struct error why;

        target->asked_in = flow->round;
        target->open = flow->gate(flow->gate_context, target, &why);
        g_autofree char *cause = target->open ? NULL : error_text(&why);

        if (cause)
            target_set_cause(target, cause);
    }
    return target;
}

static int count_http_routes(const struct settings *settings)
{
    int count = 0;

    for (size_t i = 0; i < settings->route_count; i++)
        count += settings->routes[i].url != NULL;
    return count;
}

/* HTTP destinations get half the worker's memory, in equal parts, so that a silent one starves no other. */
int flow_room(const struct flow *flow, const struct target *target, int64_t row_bytes, int64_t now_ms)
{
    const struct publisher_settings *publisher = &flow->settings->publisher;
    int room = target_room(target, now_ms);

    if (!target->is_http || target->rows.length == 0)
        return room;
    int64_t half = publisher->max_in_flight_bytes / publisher->workers / 2;
    int routes = count_http_routes(flow->settings);
    int64_t free_bytes = MIN(half - flow->slow_bytes, half / MAX(routes, 1) - target->bytes);

    return (int)CLAMP(free_bytes / MAX(row_bytes, 1), 0, room);
}

static gboolean is_forgettable(void *name, void *target, void *now_ms)
{
    (void)name;
    return target_is_forgettable(target, *(const int64_t *)now_ms);
}

void flow_forget_idle_targets(struct flow *flow, int64_t now_ms)
{
    /* Outcomes point at their targets. */
    if (flow->delivered->len == 0 && flow->parked->len == 0)
        g_hash_table_foreach_remove(flow->targets, is_forgettable, &now_ms);
}

struct lane_change *flow_change_lane(struct flow *flow, const struct row *row, int64_t lane, bool is_stream)
{
    struct lane_change wanted = {.partition = row->partition->number, .id = lane, .is_stream = is_stream};
    struct lane_change *change = g_hash_table_lookup(flow->lane_changes_by_id, &wanted);
    const char *key = row->delivery.event.key;

    if (change)
        return change;
    wanted.destination = g_strdup(lane == LANE_DELAYED ? "" : row->delivery.destination);
    wanted.key = is_stream && key ? text_cut(key, MAX_SHOWN_KEY) : NULL;
    change = g_memdup2(&wanted, sizeof wanted);
    g_ptr_array_add(flow->lane_changes, change);
    g_hash_table_add(flow->lane_changes_by_id, change);
    partition_close_lane(row->partition, lane);
    return change;
}

struct lane_change *flow_park(struct flow *flow, struct row *row, int64_t lane, bool is_stream)
{
    row->next_lane = lane;
    g_ptr_array_add(flow->parked, row);
    if (row->status != EVENT_PENDING || lane == LANE_FAILED)
        return NULL;
    struct lane_change *change = flow_change_lane(flow, row, lane, is_stream);
    const struct target *target = row->target;

    if (lane > 0 && !is_stream && !change->cause && (!target->open || target_is_doubted(target)))
        change->cause = g_strdup(target->cause);
    return change;
}

static void release(struct flow *flow, GPtrArray *rows)
{
    for (guint i = 0; i < rows->len; i++) {
        struct row *row = rows->pdata[i];

        g_queue_unlink(&row->partition->rows, &row->partition_link);
        flow->rows--;
        flow->bytes -= row->size;
        row_free(row);
    }
    g_ptr_array_set_size(rows, 0);
}

void flow_release_delivered(struct flow *flow)
{
    release(flow, flow->delivered);
}

void flow_release_parked(struct flow *flow)
{
    release(flow, flow->parked);
    for (guint i = 0; i < flow->refiled->len; i++) {
        struct row *row = flow->refiled->pdata[i];

        row->lane = row->next_lane;
    }
    g_hash_table_remove_all(flow->lane_changes_by_id);
    g_ptr_array_set_size(flow->lane_changes, 0);
}
