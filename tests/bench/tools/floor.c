/* The SQL floor: the publisher's own relays and statements, with its workers and batches, and a sink that
 * only says yes. It takes its settings from the environment, and prints the seconds that the backlog took. */
#include "base/clock.h"
#include "base/thread.h"
#include "config/config.h"
#include "store/leases.h"
#include "store/marked/source.h"

#include <err.h>
#include <stdio.h>
#include <unistd.h>

struct worker {
    struct sink sink; /* first, so that the sink is its worker */
    GPtrArray *sent;
    const struct settings *settings;
    struct assignment assignment;
    pthread_t thread;
};

static void require(bool succeeded, const struct error *err)
{
    if (!succeeded)
        errx(1, "%s", err->message);
}

static enum readiness check(struct sink *sink G_GNUC_UNUSED, const char *destination G_GNUC_UNUSED,
                            struct error *err G_GNUC_UNUSED)
{
    return READINESS_READY;
}

static bool accepts(struct sink *sink G_GNUC_UNUSED, struct error *err G_GNUC_UNUSED)
{
    return true;
}

static void acknowledge(struct sink *sink, struct delivery *delivery)
{
    delivery->verdict = VERDICT_DELIVERED;
    delivery->partition = 0;
    delivery->offset = delivery->reference.number;
    g_ptr_array_add(((struct worker *)sink)->sent, delivery);
}

static void collect(struct sink *sink, GPtrArray *finished)
{
    g_ptr_array_extend(finished, ((struct worker *)sink)->sent, NULL, NULL);
    g_ptr_array_set_size(((struct worker *)sink)->sent, 0);
}

static int64_t tell_time(struct host *host G_GNUC_UNUSED)
{
    return clock_ms();
}

static void ignore_count(struct host *host G_GNUC_UNUSED, int count G_GNUC_UNUSED)
{
}

static void ignore_delivery(struct host *host G_GNUC_UNUSED, const struct delivery *delivery G_GNUC_UNUSED)
{
}

static void work(void *argument)
{
    struct worker *worker = argument;
    struct host host = {.now_ms = tell_time,
                        .on_read = ignore_count,
                        .on_acknowledged = ignore_delivery,
                        .on_marked = ignore_count};
    struct db *db = db_new(&worker->settings->database, "floor", DB_PLANS_INDEXED);
    struct source *source = marked_source_open(db, worker->settings);
    struct relay *relay =
        relay_new(worker->settings, &host, source, (struct sink *[SINK_COUNT]){&worker->sink}, NULL, 0);
    struct error err = {0};

    do
        require(relay_step(relay, &worker->assignment, &err), &err);
    while (relay_state(relay).is_busy);
    relay_free(relay);
    source->close(source);
    db_free(db);
}

/* Takes every partition, and returns the last number. Nobody else is there to take them away, or to insert.
 */
static int64_t lease_all(const struct settings *settings, GArray *leases)
{
    struct db *db = db_new(&settings->database, "floor", DB_PLANS_FREE);
    g_autoptr(GArray) none = g_array_new(FALSE, FALSE, sizeof(struct lease));
    g_autoptr(GArray) holders = g_array_new(FALSE, FALSE, sizeof(struct holder));
    struct heartbeat heartbeat = {.instance = leases_random_id(), .leases = none};
    struct look sequence = {db, HORIZON_UNKNOWN, .holders = holders};
    g_autoptr(GPtrArray) looks = g_ptr_array_new();
    struct table_facts facts;
    struct error err = {0};

    g_ptr_array_add(looks, &sequence);
    require(leases_heartbeat(db, settings, &heartbeat, &facts, &err) &&
                leases_acquire(db, heartbeat.instance, facts.partitions, none, leases, &err) &&
                leases_look(looks, &err),
            &err);
    db_free(db);
    return sequence.last_number;
}

static struct worker *hire(const struct settings *settings)
{
    g_autoptr(GArray) leases = g_array_new(FALSE, FALSE, sizeof(struct lease));
    struct worker *workers = g_new0(struct worker, settings->publisher.workers);
    int64_t last_number = lease_all(settings, leases);

    for (int i = 0; i < settings->publisher.workers; i++) {
        GArray *claims = g_array_new(FALSE, FALSE, sizeof(struct claim));

        for (guint next = i; next < leases->len; next += settings->publisher.workers)
            g_array_append_vals(claims, &(struct claim){.lease = g_array_index(leases, struct lease, next)},
                                1);
        workers[i] = (struct worker){
            .sink = {.check = check, .accepts = accepts, .send = acknowledge, .collect = collect},
            .sent = g_ptr_array_new(),
            .settings = settings,
            .assignment = {claims, {.number = last_number}, last_number, INT64_MAX, false},
        };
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
        g_ptr_array_unref(workers[i].sent);
        g_array_unref(workers[i].assignment.claims);
    }
    printf("%f\n", (double)(g_get_monotonic_time() - start_us) / G_USEC_PER_SEC);
    g_free(workers);
    config_unref(config);
    return 0;
}
