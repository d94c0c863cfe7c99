#include "instance/worker_parts.h"

#include "base/clock.h"
#include "base/reason.h"
#include "core/lane.h"
#include "store/marked/events.h"

enum {
    GATHER_MS = 20,
    LOG_ATTEMPTS_MS = 200,
    LOG_WAITING_MS = 30000,
    MAX_LOGGED = 1000,
};

void outcomes_init(struct worker *worker)
{
    worker->outcomes.logged_ms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
}

void outcomes_destroy(struct worker *worker)
{
    g_hash_table_destroy(worker->outcomes.logged_ms);
}

/* Lets one entry about `subject` into the log in each interval. */
static bool may_log(struct worker *worker, const char *subject, int interval_ms, int64_t now_ms)
{
    GHashTable *logged = worker->outcomes.logged_ms;
    const int64_t *last_ms = g_hash_table_lookup(logged, subject);

    if (last_ms && now_ms - *last_ms < interval_ms)
        return false;
    if (g_hash_table_size(logged) >= MAX_LOGGED)
        g_hash_table_remove_all(logged);
    g_hash_table_insert(logged, g_strdup(subject), g_memdup2(&now_ms, sizeof now_ms));
    return true;
}

static void report_attempt(struct worker *worker, const struct row *row, int64_t now_ms)
{
    const struct delivery *delivery = &row->delivery;
    bool is_last = row->next_lane == LANE_FAILED;
    g_autofree char *subject = g_strconcat(is_last ? "failed " : "retried ", delivery->destination, NULL);
    g_autofree char *reason = reason_without_response(delivery->reason);

    if (is_last)
        worker->shared->counters->failed++;
    else
        worker->shared->counters->retried++;
    if (may_log(worker, subject, LOG_ATTEMPTS_MS, now_ms))
        log_warning("event %s failed attempt %d of %d%s: %s", delivery->event.id, row->attempts,
                    delivery->route->max_attempts, is_last ? " and waits for an operator" : "", reason);
}

static void follow_up(struct worker *worker, const struct lane_change *change, int64_t now_ms)
{
    bool destination_waits = change->cause && !change->is_stream;
    g_autofree char *cause = destination_waits ? reason_without_response(change->cause) : NULL;
    g_autofree char *entry =
        cause ? g_strdup_printf("events for \"%s\" are waiting: %s", change->destination, cause) : NULL;

    if (entry && may_log(worker, entry, LOG_WAITING_MS, now_ms))
        log_warning("%s", entry);
    if (!change->held && !destination_waits)
        worker->intake.lanes_ms = MIN(worker->intake.lanes_ms, now_ms + change->delay_ms);
}

static bool park(struct worker *worker, struct error *err)
{
    struct flow *flow = worker->flow;

    streams_refile(flow);
    if (!events_park(worker->db, flow, err))
        return false;
    int64_t now_ms = clock_ms();

    for (guint i = 0; i < flow->parked->len; i++) {
        const struct row *row = flow->parked->pdata[i];

        if (row->charged)
            report_attempt(worker, row, now_ms);
    }
    for (guint i = 0; i < flow->lane_changes->len; i++)
        follow_up(worker, flow->lane_changes->pdata[i], now_ms);
    flow_release_parked(flow);
    return flow->refiled->len == 0 || events_relocate(worker->db, flow, flow->refiled, err);
}

static bool must_mark(struct worker *worker)
{
    const struct flow *flow = worker->flow;
    int64_t now_ms = clock_ms();

    if (!worker->outcomes.mark_ms)
        worker->outcomes.mark_ms = now_ms + GATHER_MS;
    return flow->parked->len > 0 || (int)flow->delivered->len >= worker->settings->publisher.batch_size ||
           worker_is_time(worker, worker->outcomes.mark_ms, now_ms);
}

/* Marks go first: after a crash between the two, a parked row would stand behind one that is sent again. */
bool outcomes_write(struct worker *worker, struct error *err)
{
    struct flow *flow = worker->flow;

    if (flow->delivered->len > 0 && must_mark(worker)) {
        if (!events_finish(worker->db, flow, err))
            return false;
        worker->shared->counters->published += flow->delivered->len;
        worker->outcomes.mark_ms = 0;
        flow_release_delivered(flow);
    }
    return flow->parked->len == 0 || park(worker, err);
}
