#include "instance/worker_parts.h"

#include "base/clock.h"
#include "relay/route.h"
#include "sink/http/http.h"
#include "sink/kafka/kafka.h"
#include "store/marked/events.h"

enum {
    TOPIC_WAIT_MS = 1000,
    REVIEW_MS = 250,
};

void outlet_init(struct worker *worker)
{
    for (int way = 0; way < WAY_COUNT; way++)
        worker->outlet.ready[way] = g_ptr_array_new();
    worker->outlet.locked_by = g_strconcat(worker->settings->publisher.name, "@outbox", NULL);
}

void outlet_destroy(struct worker *worker)
{
    for (int way = 0; way < WAY_COUNT; way++) {
        if (worker->outlet.sinks[way])
            worker->outlet.sinks[way]->close(worker->outlet.sinks[way]);
        g_ptr_array_unref(worker->outlet.ready[way]);
    }
    g_free(worker->outlet.locked_by);
}

static bool is_transactional(const struct worker *worker, enum way way)
{
    return way != WAY_HTTP && worker->settings->publisher.delivery == DELIVERY_EXACTLY_ONCE;
}

static struct sink *sink_of(struct worker *worker, enum way way)
{
    struct sink **sink = &worker->outlet.sinks[way];
    const struct kafka_sink_options options = {.settings = worker->settings,
                                               .cluster = worker->shared->cluster,
                                               .waker = board_waker(worker->shared->board, worker->number),
                                               .single = way == WAY_CAREFUL};

    if (*sink)
        return *sink;
    if (way == WAY_HTTP)
        return *sink = http_sink_open(options.waker);
    return *sink = is_transactional(worker, way)
                       ? kafka_transactional_sink_open(&options, worker->view.deployment)
                       : kafka_sink_open(&options);
}

bool outlet_kafka_works(struct worker *worker, struct error *err)
{
    if (!worker->shared->cluster) {
        error_set(err, ERROR_UNAVAILABLE, "no route with a url matches, and kafka.brokers is not set");
        return error_hint(err, "add a route, or set kafka.brokers");
    }
    if (!cluster_is_reachable(worker->shared->cluster, err))
        return false;
    if (worker->outlet.kafka_trouble.kind == ERROR_NONE)
        return true;
    *err = worker->outlet.kafka_trouble;
    return false;
}

bool outlet_gate(void *context, const struct target *target, struct error *err)
{
    struct worker *worker = context;

    if (board_is_paused(worker->shared->board, target->name))
        return error_set(err, ERROR_UNAVAILABLE, "paused");
    /* An illegal name is the event's own fault: it is let in, to be rejected. */
    return target->is_http || !route_topic_is_legal(target->name) ||
           (outlet_kafka_works(worker, err) &&
            cluster_topic_is_ready(worker->shared->cluster, target->name, TOPIC_WAIT_MS, err));
}

/* Also has the main producer connect before the first event comes. */
static void check_main_sink(struct worker *worker)
{
    struct error *trouble = &worker->outlet.kafka_trouble;

    trouble->kind = ERROR_NONE;
    if (!worker->shared->cluster || worker->flow->partitions->len == 0)
        return;
    struct sink *sink = sink_of(worker, WAY_MAIN);

    if (!sink->accepts(sink, trouble) && trouble->kind != ERROR_NONE)
        worker->wake_ms = MIN(worker->wake_ms, clock_ms() + REVIEW_MS);
    worker->flow->producer = sink->replaced + 1;
}

void outlet_collect(struct worker *worker)
{
    GPtrArray *finished = worker->scratch;

    g_ptr_array_set_size(finished, 0);
    for (int way = 0; way < WAY_COUNT; way++)
        if (worker->outlet.sinks[way])
            worker->outlet.sinks[way]->collect(worker->outlet.sinks[way], finished);
    int64_t now_ms = clock_ms();
    int64_t now_us = g_get_real_time();

    for (guint i = 0; i < finished->len; i++) {
        struct row *row = finished->pdata[i];

        if (row->delivery.verdict == VERDICT_DELIVERED)
            histogram_observe(&worker->shared->counters->latency_ms, MAX(now_us - row->due_us, 0) / 1000);
        streams_report(worker->flow, row, now_ms);
    }
    check_main_sink(worker);
}

void outlet_recall(struct worker *worker, const struct partition *partition)
{
    bool waits_for[2] = {false, false}; /* Kafka, HTTP */

    for (const GList *link = partition->rows.head; link; link = link->next) {
        const struct row *row = link->data;

        if (row->stream)
            waits_for[row->target->is_http] = true;
    }
    for (int way = 0; way < WAY_COUNT; way++)
        if (worker->outlet.sinks[way] && waits_for[way == WAY_HTTP])
            worker->outlet.sinks[way]->recall(worker->outlet.sinks[way]);
}

static bool stamp(struct worker *worker, const GPtrArray *rows, const char *transaction, struct error *err)
{
    const struct stamp terms = {worker->outlet.locked_by, worker->settings->publisher.lease_ms, transaction,
                                clock_ms()};

    return events_stamp(worker->db, rows, &terms, err);
}

/* A transaction's rows are stamped when it is known which transaction it is. */
bool outlet_lease(struct worker *worker, GPtrArray *admitted, struct error *err)
{
    guint kept = 0;

    if (!shared_stamps_rows(worker->shared))
        return true;
    for (guint i = 0; i < admitted->len; i++) {
        struct row *row = admitted->pdata[i];

        if (row->delivery.verdict == VERDICT_NONE &&
            !is_transactional(worker, row->delivery.route->url ? WAY_HTTP : WAY_MAIN))
            admitted->pdata[kept++] = row;
    }
    g_ptr_array_set_size(admitted, (int)kept);
    bool stamped = stamp(worker, admitted, NULL, err);

    /* A row that was cancelled or changed since it was read stops its stream, which is then read again. */
    for (guint i = 0; i < admitted->len; i++) {
        struct row *row = admitted->pdata[i];

        if (!row->stamped_ms)
            row->delivery.verdict = VERDICT_RETURNED;
    }
    return stamped;
}

bool outlet_renew(struct worker *worker, struct error *err)
{
    struct flow *flow = worker->flow;
    GPtrArray *rows = worker->scratch;
    int64_t now_ms = clock_ms();

    if (flow->rows == 0 || now_ms < worker->outlet.renew_ms)
        return true;
    worker->outlet.renew_ms = now_ms + REVIEW_MS;

    /* Rows in memory must notice a pause even while nothing is read. */
    flow->round++;
    flow_list_blocked(flow, rows, now_ms);

    g_ptr_array_set_size(rows, 0);
    for (guint i = 0; i < flow->partitions->len; i++) {
        const struct partition *partition = flow->partitions->pdata[i];

        for (const GList *link = partition->rows.head; link; link = link->next) {
            struct row *row = link->data;

            if (row->stamped_ms && now_ms - row->stamped_ms >= worker->settings->publisher.lease_ms / 2)
                g_ptr_array_add(rows, row);
        }
    }
    return stamp(worker, rows, NULL, err);
}

struct dispatching {
    struct worker *worker;
    bool has_database;
};

static bool way_accepts(void *context, enum way way)
{
    const struct dispatching *dispatching = context;
    struct worker *worker = dispatching->worker;
    struct error why;

    if (clock_ms() >= worker->view.trusted_until_ms ||
        (is_transactional(worker, way) && !dispatching->has_database))
        return false;
    struct sink *sink = sink_of(worker, way);

    return !sink->accepts || sink->accepts(sink, &why);
}

static bool send_rows(struct worker *worker, struct sink *sink, GPtrArray *rows, struct error *err)
{
    bool stamped = !sink->begin || stamp(worker, rows, sink->begin(sink), err);
    bool all_stamped = stamped;

    for (guint i = 0; i < rows->len; i++) {
        struct row *row = rows->pdata[i];

        all_stamped &= row->stamped_ms != 0;
        sink->send(sink, &row->delivery);
    }
    if (sink->commit)
        sink->commit(sink, all_stamped);
    g_ptr_array_set_size(rows, 0);
    return stamped;
}

bool outlet_dispatch(struct worker *worker, bool has_database, struct error *err)
{
    GPtrArray **ready = worker->outlet.ready;
    bool done = true;

    streams_dispatch(worker->flow, way_accepts, &(struct dispatching){worker, has_database}, ready,
                     clock_ms());
    for (int way = 0; way < WAY_COUNT; way++)
        if (ready[way]->len > 0)
            done &= send_rows(worker, worker->outlet.sinks[way], ready[way], err);
    return done;
}
