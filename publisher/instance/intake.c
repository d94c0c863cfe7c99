#include "instance/worker_parts.h"

#include "base/clock.h"
#include "core/admit.h"
#include "core/lane.h"
#include "sink/kafka/transactions.h"
#include "store/marked/lanes.h"
#include "store/marked/reads.h"

enum {
    MIN_POLL_MS = 2,
    AWAITING_POLL_MS = 10,
    HOT_TURN_MS = 50, /* lanes go first, as they can only open once they have caught up; but not for longer */
    LANES_PAUSE_MS = 50,
    MIN_LANES = 256,
    MAX_LANES = 2048,
};

void intake_init(struct worker *worker)
{
    const struct settings *settings = worker->settings;

    read_init(&worker->intake.read);
    worker->intake.due = g_array_new(FALSE, FALSE, sizeof(struct due_lane));
    worker->intake.due_names = g_string_chunk_new(1024);
    worker->intake.settled_ids = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    worker->intake.lanes_ms = NEVER_MS;
    for (size_t i = 0; i < settings->route_count; i++)
        worker->intake.has_http_route |= settings->routes[i].url != NULL;
}

void intake_destroy(struct worker *worker)
{
    g_hash_table_destroy(worker->intake.settled_ids);
    g_string_chunk_free(worker->intake.due_names);
    g_array_unref(worker->intake.due);
    read_destroy(&worker->intake.read);
}

/* Gives the verdict to rows that an earlier Kafka transaction has delivered already, or may have. */
static void settle_transactions(struct worker *worker, const GPtrArray *rows)
{
    struct error doubt = {0};

    for (guint i = 0; worker->shared->cluster && i < rows->len; i++) {
        struct row *row = rows->pdata[i];
        bool committed = false;

        if (!row->transaction || row->status != EVENT_PENDING)
            continue;
        row->in_doubt =
            doubt.kind != ERROR_NONE ||
            !transactions_was_committed(worker->settings, worker->shared->cluster, worker->intake.settled_ids,
                                        row->transaction, &committed, &doubt);
        if (row->in_doubt) {
            row->delivery.verdict = VERDICT_UNAVAILABLE;
            row->delivery.reason = g_strdup(doubt.message);
        } else if (committed) {
            row->delivery.verdict = VERDICT_DELIVERED;
        }
    }
}

/* Runs the planned read, and says whether any row was taken. */
static bool take_in(struct worker *worker, bool *took, struct error *err)
{
    struct read *read = &worker->intake.read;
    struct flow *flow = worker->flow;
    int rows_before = flow->rows;
    int64_t began_ms = clock_ms();

    if (!reads_run(worker->db, read, worker->settings->publisher.max_event_bytes, err)) {
        read_abandon(read, flow);
        return false;
    }
    settle_transactions(worker, read->rows);
    int64_t now_ms = clock_ms();

    g_ptr_array_set_size(worker->scratch, 0);
    flow_admit(flow, read, worker->scratch, now_ms);
    read_conclude(read, flow, now_ms - began_ms);
    *took = flow->rows > rows_before;
    if (*took)
        histogram_observe(&worker->shared->counters->batch_rows, flow->rows - rows_before);
    worker->wake_ms = now_ms;
    return outlet_lease(worker, worker->scratch, err);
}

/* Polls at twice the rate at which rows have been coming, and not at all once the keeper would see them
 * first. While a sink has yet to answer, more small batches would only lengthen its queue. */
static int64_t hot_read_time(const struct worker *worker)
{
    const struct view *view = &worker->view;
    int64_t interval_ms = worker->settings->publisher.poll_interval_ms;
    int64_t quiet_ms = worker->intake.hot_ms - worker->intake.found_ms;
    int64_t pause_ms = MAX(MAX(quiet_ms, worker->intake.gap_ms) / 2, MIN_POLL_MS);
    bool is_news = view->horizon != worker->intake.horizon || view->last_value != worker->intake.last_value;
    bool reading = false;
    bool behind = false;

    for (guint i = 0; i < worker->flow->partitions->len; i++) {
        const struct partition *partition = worker->flow->partitions->pdata[i];

        if (partition->closing_ms)
            continue;
        if (partition->has_more)
            return 0;
        reading = true;
        behind |= partition->watermark < view->last_value;
    }
    if (!reading || (!behind && pause_ms >= interval_ms))
        return NEVER_MS;
    int64_t least_ms = worker_awaits_sinks(worker) ? AWAITING_POLL_MS : MIN_POLL_MS;

    return worker->intake.hot_ms + MIN(behind && is_news ? least_ms : MAX(pause_ms, least_ms), interval_ms);
}

static bool read_hot(struct worker *worker, int64_t now_ms, struct error *err)
{
    bool took = false;

    if (!read_plan_hot(&worker->intake.read, worker->flow, worker->view.horizon))
        return true;
    if (!take_in(worker, &took, err))
        return false;
    worker->intake.hot_ms = now_ms;
    worker->intake.horizon = worker->view.horizon;
    worker->intake.last_value = worker->view.last_value;
    if (took) {
        int64_t gap_ms =
            MIN(now_ms - worker->intake.found_ms, 2 * worker->settings->publisher.poll_interval_ms);

        worker->intake.gap_ms = (worker->intake.gap_ms + gap_ms) / 2;
        worker->intake.found_ms = now_ms;
    }
    return true;
}

static bool release_delayed(struct worker *worker, bool *any, struct error *err)
{
    g_autoptr(GArray) timers = g_array_new(FALSE, FALSE, sizeof(struct due_lane));

    for (guint i = 0; i < worker->intake.due->len; i++) {
        const struct due_lane *lane = &g_array_index(worker->intake.due, struct due_lane, i);

        if (lane->id == LANE_DELAYED) {
            g_array_append_vals(timers, lane, 1);
            flow_find_partition(worker->flow, lane->partition)->has_more = true;
        }
    }
    *any = timers->len > 0;
    return !*any || (lanes_release_delayed(worker->db, worker->flow, timers, err) &&
                     lanes_tidy(worker->db, worker->flow, timers, err));
}

static bool tidy_opened(struct worker *worker, struct error *err)
{
    const GArray *scans = worker->intake.read.scans;
    g_autoptr(GArray) opened = g_array_new(FALSE, FALSE, sizeof(struct due_lane));

    for (guint i = 0; i < scans->len; i++) {
        const struct scan *scan = &g_array_index(scans, struct scan, i);

        if (scan->found == 0 && !partition_lane_is_closed(scan->partition, scan->lane))
            g_array_append_vals(opened, &(struct due_lane){scan->partition->number, scan->lane, NULL}, 1);
    }
    return opened->len == 0 || lanes_tidy(worker->db, worker->flow, opened, err);
}

static bool read_lanes(struct worker *worker, int64_t now_ms, struct error *err)
{
    struct flow *flow = worker->flow;
    GArray *due = g_array_set_size(worker->intake.due, 0);
    GPtrArray *blocked = worker->scratch;
    bool released;
    bool took = false;

    /* A lane stays due while its rows are in memory, and must not crowd out the others. */
    int limit = MIN(MIN_LANES + (int)g_hash_table_size(flow->streams), MAX_LANES);

    g_ptr_array_set_size(blocked, 0);
    g_string_chunk_clear(worker->intake.due_names);
    flow_list_blocked(flow, blocked, now_ms);
    bool waits = blocked->len > 0;

    if (!lanes_find_due(worker->db, flow, blocked, limit, due, worker->intake.due_names, err) ||
        !release_delayed(worker, &released, err))
        return false;
    if (read_plan_lanes(&worker->intake.read, flow, due, now_ms) &&
        !(take_in(worker, &took, err) && tidy_opened(worker, err)))
        return false;

    /* Otherwise the keeper says when a lane is due. */
    bool soon = (int)due->len == limit || (flow->rows > 0 && (waits || due->len > 0));
    worker->intake.lanes_ms = took || released ? now_ms : soon ? clock_ms() + LANES_PAUSE_MS : NEVER_MS;
    worker->wake_ms = now_ms;
    return true;
}

static bool may_read(struct worker *worker, int64_t now_ms)
{
    struct error why;

    return worker->flow->partitions->len > 0 && !worker->view.paused &&
           now_ms < worker->view.trusted_until_ms &&
           (worker->intake.has_http_route || outlet_kafka_works(worker, &why));
}

bool intake_step(struct worker *worker, struct error *err)
{
    int64_t now_ms = clock_ms();

    if (!may_read(worker, now_ms))
        return true;
    bool hot = worker_is_time(worker, hot_read_time(worker), now_ms);
    bool lanes = worker_is_time(worker, worker->intake.lanes_ms, now_ms);

    if (!(hot || lanes) || !read_begin(&worker->intake.read, worker->flow, now_ms))
        return true;
    board_list_pauses(worker->shared->board, worker->intake.read.pauses);
    if (lanes && !(hot && now_ms - worker->intake.hot_ms >= HOT_TURN_MS))
        return read_lanes(worker, now_ms, err);
    bool done = read_hot(worker, now_ms, err);

    /* A slow read must leave the lanes their turn. */
    if (lanes)
        worker->intake.hot_ms = clock_ms();
    return done;
}
