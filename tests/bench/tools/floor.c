/* The SQL floor: the publisher's own read, stamp and mark, with its workers and batches, and no broker.
 * It takes its settings from the environment, and prints the seconds that the backlog took. */
#include "base/clock.h"
#include "base/thread.h"
#include "config/config.h"
#include "core/admit.h"
#include "store/leases.h"
#include "store/marked/events.h"
#include "store/marked/partitions.h"
#include "store/marked/reads.h"

#include <err.h>
#include <stdio.h>
#include <unistd.h>

struct worker {
    struct db *db;
    struct flow *flow;
    int64_t horizon;
    pthread_t thread;
};

static void require(bool succeeded, const struct error *err)
{
    if (!succeeded)
        errx(1, "%s", err->message);
}

static bool let_pass(void *context G_GNUC_UNUSED, const struct target *target G_GNUC_UNUSED,
                     struct error *err G_GNUC_UNUSED)
{
    return true;
}

/* Returns whether more rows are left. */
static bool move_batch(struct worker *worker, struct read *read)
{
    struct flow *flow = worker->flow;
    const struct publisher_settings *publisher = &flow->settings->publisher;
    struct stamp stamp = {
        .locked_by = publisher->name, .lease_ms = publisher->lease_ms, .now_ms = clock_ms()};
    struct error err = {0};

    if (!read_begin(read, flow, stamp.now_ms) || !read_plan_hot(read, flow, worker->horizon))
        return false;
    require(reads_run(worker->db, read, publisher->max_event_bytes, &err), &err);
    for (guint i = 0; i < read->rows->len; i++) {
        struct row *row = read->rows->pdata[i];

        row->delivery.verdict = VERDICT_DELIVERED;
        row->delivery.partition = 0;
        row->delivery.offset = row->seq;
    }
    flow_admit(flow, read, NULL, stamp.now_ms);
    read_conclude(read, flow, clock_ms() - stamp.now_ms);
    require(events_stamp(worker->db, flow->delivered, &stamp, &err), &err);
    require(events_finish(worker->db, flow, &err), &err);
    flow_release_delivered(flow);
    for (guint i = 0; i < flow->partitions->len; i++)
        if (((struct partition *)flow->partitions->pdata[i])->has_more)
            return true;
    return false;
}

static void work(void *worker)
{
    struct read read;

    read_init(&read);
    while (move_batch(worker, &read))
        continue;
    read_destroy(&read);
}

/* Takes every partition, and returns the horizon. Nobody else is there to take them away. */
static int64_t lease_all(const struct settings *settings, GArray *leases)
{
    struct db *db = db_new(&settings->database, "floor", DB_PLANS_FREE);
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(struct lease));
    struct heartbeat heartbeat = {.instance = leases_random_id(), .stamps = true, .leases = none};
    struct table_facts facts;
    struct horizon horizon;
    int64_t last_value = 0;
    struct error err = {0};

    horizon_init(&horizon);
    require(leases_heartbeat(db, settings, &heartbeat, &facts, &err) &&
                leases_acquire(db, heartbeat.instance, facts.partitions, none, leases, &err) &&
                leases_look(db, &horizon, &last_value, &err),
            &err);
    horizon_destroy(&horizon);
    db_free(db);
    return last_value;
}

static struct worker *hire(const struct settings *settings)
{
    g_autoptr(GArray) leases = g_array_new(FALSE, FALSE, sizeof(struct lease));
    struct worker *workers = g_new0(struct worker, settings->publisher.workers);
    int64_t horizon = lease_all(settings, leases);
    struct error err = {0};

    for (int i = 0; i < settings->publisher.workers; i++) {
        struct worker *worker = &workers[i];

        worker->db = db_new(&settings->database, "floor", DB_PLANS_INDEXED);
        worker->flow = flow_new(settings, let_pass, NULL, 0);
        worker->horizon = horizon;
        for (guint next = i; next < leases->len; next += settings->publisher.workers) {
            const struct lease *lease = &g_array_index(leases, struct lease, next);

            require(partitions_load(worker->db, worker->flow, lease->partition, lease->token, &err), &err);
        }
    }
    return workers;
}

int main(void)
{
    const struct config_sources sources = {.environment = (const char *const *)environ,
                                           .assignments = (const char *const[]){NULL}};
    struct error err = {0};
    struct config *config = config_load(&sources, &err);

    require(config != NULL, &err);
    const struct settings *settings = config_settings(config);
    struct worker *workers = hire(settings);
    int64_t start_us = g_get_monotonic_time();

    for (int i = 0; i < settings->publisher.workers; i++)
        workers[i].thread = thread_start("floor", work, &workers[i]);
    for (int i = 0; i < settings->publisher.workers; i++) {
        pthread_join(workers[i].thread, NULL);
        flow_free(workers[i].flow);
        db_free(workers[i].db);
    }
    printf("%f\n", (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC);
    g_free(workers);
    config_free(config);
    return 0;
}
