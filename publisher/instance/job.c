#include "instance/job.h"

#include "base/clock.h"
#include "base/reason.h"
#include "instance/setback.h"
#include "relay/route.h"
#include "relay/topic.h"
#include "sink/shared.h"
#include "store/marked/source.h"

enum {
    LOG_ATTEMPTS_MS = 200,
    LOG_LOCKED_MS = 600000,
    MAX_LOGGED = 1000,
    STORE_MS = 1000,
    MAX_STORE_MS = 20000,
};

struct job {
    struct host host; /* first, so that the relay's host is its job */
    struct outbox *outbox;
    int number; /* its worker's, on the board */
    struct view view;
    struct setback setback;
    bool has_succeeded; /* in its last step */
    struct relay_state state;
    int64_t turned_us; /* when its last turn ended */
    bool has_ended;
    GHashTable *logged_ms; /* by subject */
    GHashTable
        *destinations; /* by name, the counters of those that have their own: it spares the ledger's lock */

    struct sinks *lender;
    struct db *db;
    struct source *source;
    struct sink *sinks[SINK_COUNT];
    struct relay *relay; /* NULL until it gets a partition */
};

static struct counters *counters_of(struct host *host)
{
    return ((struct job *)host)->outbox->counters;
}

/* A name that is no topic's may be any text of an event's, so it does not become a label. */
static struct destination_counters *counters_at(struct host *host, const char *destination)
{
    struct job *job = (struct job *)host;
    struct destination_counters *there = g_hash_table_lookup(job->destinations, destination);

    if (there)
        return there;
    bool is_valid = topic_is_legal(destination) || route_of_url(job->outbox->settings, destination);

    there = ledger_destination(job->outbox->common->ledger, counters_of(host), is_valid ? destination : NULL);
    g_hash_table_insert(job->destinations, there->name, there);
    return there;
}

static void trace(struct host *host, const struct delivery *delivery, const char *failure)
{
    const struct outbox *outbox = ((struct job *)host)->outbox;

    if (outbox->common->tracer)
        tracer_record(outbox->common->tracer, settings_label(outbox->settings), delivery, failure);
}

/* Lets one entry about a subject into the log in each interval. */
static bool may_log(struct host *host, const char *kind, const char *destination, int interval_ms)
{
    GHashTable *logged = ((struct job *)host)->logged_ms;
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
    board_release(((struct job *)host)->outbox->board, partition);
}

static void on_read(struct host *host, int events)
{
    histogram_observe(&counters_of(host)->batch_rows, events);
}

static void on_acknowledged(struct host *host, const struct delivery *delivery)
{
    int64_t latency_us = g_get_real_time() - delivery->due_us;
    int64_t latency_ms = MAX(latency_us, 0) / 1000;

    histogram_observe(&counters_of(host)->latency_ms, latency_ms);
    if (delivery->reference.is_dead_letter) {
        counters_at(host, delivery->bound_for)->dead_lettered++;
    } else if (delivery->route->drops) {
        counters_of(host)->dropped++;
        return;
    }
    struct destination_counters *there = counters_at(host, delivery->destination);

    there->published++;
    histogram_observe(&there->latency_ms, latency_ms);
    trace(host, delivery, NULL);
}

static void on_marked(struct host *host, int events)
{
    counters_of(host)->published += (uint64_t)events;
}

static void log_attempt(const struct delivery *delivery, const char *reason)
{
    const struct wait *wait = &delivery->wait;
    const char *sequel = wait->is_given_up         ? " and waits for an operator"
                         : wait->dead_letter_topic ? " and goes to the dead-letter topic "
                                                   : "";

    log_warning("event %s failed attempt %d of %d%s%s: %s", delivery->event.id, delivery->attempts,
                delivery->route->max_attempts, sequel, wait->dead_letter_topic ?: "", reason);
}

static void on_failed_attempt(struct host *host, const struct delivery *delivery)
{
    bool is_last = delivery->wait.is_given_up || delivery->wait.dead_letter_topic;
    g_autofree char *reason = reason_without_response(delivery->reason);
    struct destination_counters *there = counters_at(host, delivery->destination);

    counters_of(host)->retried += !is_last;
    counters_of(host)->failed += delivery->wait.is_given_up;
    there->failed_attempts++;
    there->failures += is_last;
    if (is_last)
        trace(host, delivery, reason);
    if (may_log(host, is_last ? "failed " : "retried ", delivery->destination, LOG_ATTEMPTS_MS))
        log_attempt(delivery, reason);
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

static void open_relay(struct job *job)
{
    const struct settings *settings = job->outbox->settings;

    sinks_lend(job->lender, settings->publisher.delivery, job->view.deployment, job->sinks);
    job->source = marked_source_open(job->db, settings);
    job->relay = relay_new(settings, &job->host, job->source, job->sinks, job->outbox->common->registry,
                           g_random_int());
}

/* A step reads either new events or waiting ones, so a failure is over only after two have succeeded. */
static void note_step(struct job *job, const struct error *err)
{
    if (err || job->has_succeeded)
        setback_note(&job->setback, "working the table", err);
    job->has_succeeded = !err;
}

/* After a failure it leaves the database alone for a while. */
static struct relay_state step(struct job *job, bool has_source)
{
    struct assignment *assignment = &job->view.assignment;
    struct setback *setback = &job->setback;
    struct error err;

    if (!job->relay && assignment->claims->len == 0)
        return (struct relay_state){.wake_ms = INT64_MAX};
    if (!job->relay)
        open_relay(job);
    assignment->busy_relays = job->outbox->common->busy_relays;
    assignment->store_ms = outbox_pace_ms(job->outbox, STORE_MS, MAX_STORE_MS);
    if (!has_source || clock_ms() < setback->resume_ms)
        relay_step_without_source(job->relay, assignment);
    else
        note_step(job, relay_step(job->relay, assignment, &err) ? NULL : &err);
    struct relay_state state = relay_state(job->relay);

    if (setback->cause || setback->locked_ms)
        state.wake_ms = MIN(state.wake_ms, setback->resume_ms);
    return state;
}

/* Also books where the time goes, from which `outbox tune` tells which side is the limit. */
static void take_turn(struct job *job, bool has_source)
{
    struct outbox *outbox = job->outbox;
    struct relay_state before = job->state;
    int64_t began_us = g_get_monotonic_time();

    if (before.awaits_sinks)
        outbox->counters->awaiting_sinks_us += (uint64_t)(began_us - job->turned_us);
    board_view(outbox->board, job->number, &job->view);
    job->state = step(job, has_source);
    board_check_in(outbox->board, job->number, &job->state, job->setback.cause ?: job->state.sink_trouble);
    outbox->common->busy_relays += job->state.is_busy - before.is_busy;
    job->turned_us = g_get_monotonic_time();
    outbox->counters->awake_us += (uint64_t)(job->turned_us - began_us);
}

static void end(struct job *job)
{
    if (job->state.in_memory > 0)
        log_warning("stopping with %d events unfinished; they stay pending and may be repeated",
                    job->state.in_memory);
    job->outbox->common->busy_relays -= job->state.is_busy;
    job->has_ended = true;
    board_check_out(job->outbox->board);
}

/* The sinks do not say whose deliveries they have finished, so a job with events in memory is always due. */
int64_t job_turn(struct job *job, bool is_forced)
{
    bool has_news = board_take_news(job->outbox->board, job->number);

    if (job->has_ended)
        return INT64_MAX;
    if (!has_news && !is_forced && job->state.in_memory == 0 && clock_ms() < job->state.wake_ms)
        return job->state.wake_ms;
    log_set_outbox(settings_label(job->outbox->settings));
    take_turn(job, true);
    if (job->view.assignment.is_stopping && (job->state.in_memory == 0 || clock_ms() >= job->view.stop_by_ms))
        end(job);
    return job->state.wake_ms;
}

void job_tend(struct job *job)
{
    if (job->has_ended || !job->state.awaits_sinks)
        return;
    int64_t wake_ms = job->state.wake_ms;

    log_set_outbox(settings_label(job->outbox->settings));
    take_turn(job, false);
    job->state.wake_ms = MIN(job->state.wake_ms, wake_ms);
}

bool job_has_ended(const struct job *job)
{
    return job->has_ended;
}

bool job_is_in_sinks(const struct job *job)
{
    for (int kind = 0; kind < SINK_COUNT; kind++)
        if (job->sinks[kind] && !shared_sink_is_empty(job->sinks[kind]))
            return true;
    return false;
}

struct job *job_new(struct outbox *outbox, const struct desk *desk, struct db *host, struct sinks *sinks)
{
    struct job *job = g_new(struct job, 1);

    *job = (struct job){
        .host = {tell_time, release, on_read, on_acknowledged, on_marked, on_failed_attempt, on_locked,
                 on_waiting},
        .outbox = outbox,
        .number = board_find_worker(outbox->board, desk),
        .view.assignment.claims = g_array_new(FALSE, FALSE, sizeof(struct claim)),
        .logged_ms = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
        .destinations = g_hash_table_new(g_str_hash, g_str_equal),
        .lender = sinks,
        .db = db_beside(host, &outbox->settings->database),
    };
    return job;
}

void job_free(struct job *job)
{
    g_assert(job->has_ended);
    for (int kind = 0; kind < SINK_COUNT; kind++)
        if (job->sinks[kind])
            job->sinks[kind]->close(job->sinks[kind]);
    relay_free(job->relay);
    if (job->source)
        job->source->close(job->source);
    g_hash_table_destroy(job->logged_ms);
    g_hash_table_destroy(job->destinations);
    g_array_unref(job->view.assignment.claims);
    setback_destroy(&job->setback);
    db_free(job->db);
    outbox_unref(job->outbox);
    g_free(job);
}
