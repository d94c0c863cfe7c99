#include "instance/worker.h"

#include "base/clock.h"
#include "base/reason.h"
#include "base/thread.h"
#include "sink/http/http.h"
#include "sink/kafka/kafka.h"
#include "store/marked/source.h"

enum {
    IDLE_MS = 1000,
    LOG_ATTEMPTS_MS = 200,
    LOG_LOCKED_MS = 600000,
    MAX_LOGGED = 1000,
};

static const char doing[] = "working the table";

struct worker {
    struct host host; /* first, so that the relay's host is its worker */
    const struct shared *shared;
    int number;
    pthread_t thread;
    struct view view;
    GHashTable *logged_ms; /* by subject */

    struct db *db;
    struct source *source;
    struct sink *sinks[SINK_COUNT];
    struct relay *relay; /* NULL until the keeper knows the table */
};

static struct counters *counters_of(struct host *host)
{
    return ((struct worker *)host)->shared->counters;
}

/* Lets one entry about a subject into the log in each interval. */
static bool may_log(struct host *host, const char *kind, const char *destination, int interval_ms)
{
    GHashTable *logged = ((struct worker *)host)->logged_ms;
    g_autofree char *subject = g_strconcat(kind, destination, NULL);
    const int64_t *last_ms = g_hash_table_lookup(logged, subject);
    int64_t now_ms = clock_ms();

    if (last_ms && now_ms - *last_ms < interval_ms)
        return false;
    if (g_hash_table_size(logged) >= MAX_LOGGED)
        g_hash_table_remove_all(logged);
    g_hash_table_insert(logged, g_steal_pointer(&subject), g_memdup2(&now_ms, sizeof now_ms));
    return true;
}

static int64_t tell_time(struct host *host G_GNUC_UNUSED)
{
    return clock_ms();
}

static void release(struct host *host, int partition)
{
    board_release(((struct worker *)host)->shared->board, partition);
}

static void on_read(struct host *host, int events)
{
    histogram_observe(&counters_of(host)->batch_rows, events);
}

static void on_acknowledged(struct host *host, const struct delivery *delivery)
{
    int64_t latency_us = g_get_real_time() - delivery->due_us;

    histogram_observe(&counters_of(host)->latency_ms, MAX(latency_us, 0) / 1000);
}

static void on_marked(struct host *host, int events)
{
    counters_of(host)->published += (uint64_t)events;
}

static void on_failed_attempt(struct host *host, const struct delivery *delivery)
{
    bool is_last = delivery->wait.is_given_up;
    g_autofree char *reason = reason_without_response(delivery->reason);

    ++*(is_last ? &counters_of(host)->failed : &counters_of(host)->retried);
    if (may_log(host, is_last ? "failed " : "retried ", delivery->destination, LOG_ATTEMPTS_MS))
        log_warning("event %s failed attempt %d of %d%s: %s", delivery->event.id, delivery->attempts,
                    delivery->route->max_attempts, is_last ? " and waits for an operator" : "", reason);
}

static void on_locked(struct host *host, const struct delivery *delivery)
{
    if (may_log(host, "locked ", delivery->destination, LOG_LOCKED_MS))
        log_warning("event %s waits, as its row is locked by a transaction or leased by another program",
                    delivery->event.id);
}

static void on_waiting(struct host *host G_GNUC_UNUSED, const char *destination, const char *cause)
{
    g_autofree char *reason = reason_without_response(cause);

    log_warning("events for \"%s\" are waiting: %s", destination, reason);
}

static void open_relay(struct worker *worker)
{
    const struct shared *shared = worker->shared;
    struct kafka_sink_options options = {shared->settings, shared->cluster,
                                         board_waker(shared->board, worker->number), false};

    if (shared->cluster) {
        worker->sinks[SINK_KAFKA] = kafka_sink_open(&options, worker->view.deployment);
        options.single = true;
        worker->sinks[SINK_KAFKA_SINGLE] = kafka_sink_open(&options, worker->view.deployment);
    }
    worker->sinks[SINK_HTTP] = http_sink_open(options.waker);
    worker->source = marked_source_open(worker->db, shared->settings);
    worker->relay = relay_new(shared->settings, &worker->host, worker->source, worker->sinks, g_random_int());
}

/* Also books where the time goes, from which `outbox tune` tells which side is the limit. */
static void rest(struct worker *worker, const struct relay_state *state, int64_t *woke_us)
{
    struct counters *counters = worker->shared->counters;
    int64_t began_us = g_get_monotonic_time();

    counters->awake_us += (uint64_t)(began_us - *woke_us);
    waker_sleep(board_waker(worker->shared->board, worker->number), state->wake_ms - clock_ms());
    *woke_us = g_get_monotonic_time();
    if (state->awaits_sinks)
        counters->awaiting_sinks_us += (uint64_t)(*woke_us - began_us);
}

/* After a failure it leaves the database alone until `*resume_ms`. */
static struct relay_state take_turn(struct worker *worker, struct trouble *trouble, int64_t *resume_ms,
                                    struct error *err)
{
    const struct assignment *assignment = &worker->view.assignment;

    if (!worker->relay && !*worker->view.deployment)
        return (struct relay_state){.wake_ms = clock_ms() + IDLE_MS};
    if (!worker->relay)
        open_relay(worker);
    if (clock_ms() < *resume_ms)
        relay_step_without_source(worker->relay, assignment);
    else if (relay_step(worker->relay, assignment, err))
        trouble_clear(trouble, doing);
    else
        *resume_ms = clock_ms() + trouble_report(trouble, doing, err);
    struct relay_state state = relay_state(worker->relay);

    if (trouble->failures)
        state.wake_ms = MIN(state.wake_ms, *resume_ms);
    return state;
}

static void run(void *argument)
{
    struct worker *worker = argument;
    struct board *board = worker->shared->board;
    struct trouble trouble = {0};
    struct relay_state state;
    int64_t woke_us = g_get_monotonic_time();
    struct error err;

    for (int64_t resume_ms = 0;; rest(worker, &state, &woke_us)) {
        board_view(board, worker->number, &worker->view);
        state = take_turn(worker, &trouble, &resume_ms, &err);
        board_check_in(board, worker->number, &state, trouble.failures ? &err : state.sink_trouble);
        if (worker->view.assignment.is_stopping &&
            (state.in_memory == 0 || clock_ms() >= worker->view.stop_by_ms))
            break;
    }
    if (state.in_memory > 0)
        log_warning("stopping with %d events unfinished; they stay pending and may be repeated",
                    state.in_memory);
}

struct worker *worker_start(const struct shared *shared, int number)
{
    struct worker *worker = g_new(struct worker, 1);
    g_autofree char *name = g_strdup_printf("worker %d", number + 1);

    *worker = (struct worker){
        .host = {tell_time, release, on_read, on_acknowledged, on_marked, on_failed_attempt, on_locked,
                 on_waiting},
        .shared = shared,
        .number = number,
        .view.assignment.claims = g_array_new(FALSE, FALSE, sizeof(struct claim)),
        .logged_ms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .db = db_new(&shared->settings->database, name, DB_PLANS_INDEXED),
    };
    worker->thread = thread_start(name, run, worker);
    return worker;
}

void worker_join(struct worker *worker)
{
    pthread_join(worker->thread, NULL);
}

void worker_free(struct worker *worker)
{
    for (int kind = 0; kind < SINK_COUNT; kind++)
        if (worker->sinks[kind])
            worker->sinks[kind]->close(worker->sinks[kind]);
    relay_free(worker->relay);
    if (worker->source)
        worker->source->close(worker->source);
    g_hash_table_destroy(worker->logged_ms);
    g_array_unref(worker->view.assignment.claims);
    db_free(worker->db);
    g_free(worker);
}
