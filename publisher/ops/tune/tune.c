#include "ops/tune/tune.h"

#include "base/clock.h"
#include "ops/members.h"
#include "ops/tune/trial.h"
#include "sink/kafka/cluster.h"
#include "sink/kafka/topics.h"

#include <stdarg.h>

enum {
    CONTACT_MS = 10000,
    CONTACT_POLL_US = 10000,
    NEAR_BEST_PERCENT = 95,
};

/* From the most work for PostgreSQL to the least. */
enum mode {
    MODE_STAMPED,
    MODE_UNSTAMPED,
    MODE_APPEND_ONLY,
};

static const char *const mode_names[] = {"stamped", "unstamped", "append-only"};

struct site {
    const struct tune_plan *plan;
    char *table;
    char *topic;
    struct scratch *scratch;
    bool may_have_topic;
    enum mode mode;
};

static G_GNUC_PRINTF(2, 3) void tell(const struct site *site, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *line = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    site->plan->progress(line);
}

/* Unlike a request's timeout, the cluster's watcher names the cause. */
static bool reach_kafka(const struct settings *settings, struct error *err)
{
    struct cluster *cluster = cluster_open(settings, NULL, NULL, err);
    int64_t deadline_ms = clock_ms() + CONTACT_MS;
    bool reached = false;

    if (!cluster)
        return false;
    while (!reached && clock_ms() < deadline_ms && tune_pause(CONTACT_POLL_US, err))
        reached = cluster_is_reachable(cluster, err);
    cluster_close(cluster);
    return reached;
}

static bool set_up(struct site *site, struct error *err)
{
    const struct settings *settings = site->plan->settings;

    tell(site, "creating the table %s and the topic %s", site->table, site->topic);
    site->mode = scratch_real_is_append_only(site->scratch) ? MODE_APPEND_ONLY
                 : settings->publisher.stamp_rows           ? MODE_STAMPED
                                                            : MODE_UNSTAMPED;
    if (!scratch_create(site->scratch, site->mode == MODE_APPEND_ONLY, err))
        return false;
    bool created = topics_create(settings, site->topic, err);

    site->may_have_topic = created || err->kind == ERROR_UNAVAILABLE;
    return created;
}

/* Says itself what is left, so that the error which ended the run is not lost. */
static void tear_down(const struct site *site)
{
    struct error err = {0};

    if (!scratch_drop(site->scratch, &err))
        log_error("the tables and functions that begin %s are left to drop: %s", site->table, err.message);
    if (site->may_have_topic && !topics_delete(site->plan->settings, site->topic, &err))
        log_error("the topic %s is left to delete: %s", site->topic, err.message);
}

/* The user's settings, but for the table and the routes: nothing can reach a real destination. */
static json_t *try_pair(const struct site *site, struct tune_pair pair, struct error *err)
{
    struct settings settings = *site->plan->settings;
    struct route route = settings.routes[settings.route_count - 1];

    route.topic = settings.kafka.transaction_topic = site->topic;
    if (route_has_schema(&route))
        route.format = FORMAT_PLAIN; /* its events are made up, and its topic has no subject */
    settings.wanted = NULL;
    settings.routes = &route;
    settings.route_count = 1;
    settings.database = *scratch_settings(site->scratch);
    settings.publisher.enabled = true;
    settings.publisher.workers = pair.workers;
    settings.publisher.batch_size = pair.batch_size;
    settings.publisher.stamp_rows = site->mode == MODE_STAMPED;
    json_t *trial = tune_trial(site->plan, &settings, site->scratch, err);

    if (trial)
        json_object_set_new(trial, "mode", json_string(mode_names[site->mode]));
    return trial;
}

static json_int_t rate_of(const json_t *trial)
{
    return member_int(trial, "events_per_second");
}

/* The first use of a table and a topic is slower, which must not count against the first pair. */
static bool warm_up(const struct site *site, struct error *err)
{
    const GArray *pairs = site->plan->pairs;

    tell(site, "warming up");
    json_auto_t *trial = try_pair(site, g_array_index(pairs, struct tune_pair, pairs->len / 2), err);
    return trial != NULL;
}

static bool sweep(const struct site *site, json_t *trials, struct error *err)
{
    const GArray *pairs = site->plan->pairs;

    if (pairs->len > 1 && !warm_up(site, err))
        return false;
    for (guint i = 0; i < pairs->len; i++) {
        struct tune_pair pair = g_array_index(pairs, struct tune_pair, i);
        json_t *trial = try_pair(site, pair, err);

        if (!trial)
            return false;
        json_array_append_new(trials, trial);
        tell(site, "%u of %u: workers %d, batch size %d: %" JSON_INTEGER_FORMAT " events/s", i + 1,
             pairs->len, pair.workers, pair.batch_size, rate_of(trial));
    }
    return true;
}

static json_t *choose_best(const json_t *trials)
{
    json_int_t highest = 0;
    size_t best = 0;

    for (size_t i = 0; i < json_array_size(trials); i++)
        highest = MAX(highest, rate_of(json_array_get(trials, i)));
    while (rate_of(json_array_get(trials, best)) * 100 < highest * NEAR_BEST_PERCENT)
        best++;
    return json_array_get(trials, best);
}

static bool try_lighter_modes(struct site *site, const json_t *best, json_t *trials, struct error *err)
{
    struct tune_pair pair = {(int)member_int(best, "workers"), (int)member_int(best, "batch_size")};

    while (site->mode < MODE_APPEND_ONLY) {
        tell(site, "the best of those, in the mode %s", mode_names[++site->mode]);
        if (site->mode == MODE_APPEND_ONLY && !scratch_create(site->scratch, true, err))
            return false;
        if (json_array_append_new(trials, try_pair(site, pair, err)) != 0)
            return false;
    }
    return true;
}

json_t *ops_tune(const struct tune_plan *plan, struct error *err)
{
    g_autofree char *id = g_strdup_printf("%08x%08x", g_random_int(), g_random_int());
    g_autofree char *table = g_strconcat("outbox_tune_", id, NULL);
    g_autofree char *topic = g_strconcat("outbox-tune-", id, NULL);
    struct site site = {.plan = plan,
                        .table = table,
                        .topic = topic,
                        .scratch = scratch_new(&plan->settings->database, table, err)};
    json_auto_t *trials = json_array();
    json_auto_t *lighter = json_array();

    if (!site.scratch)
        return NULL;
    tune_defer_signals();
    bool measured = reach_kafka(plan->settings, err);

    if (measured) {
        measured = set_up(&site, err) && sweep(&site, trials, err) &&
                   try_lighter_modes(&site, choose_best(trials), lighter, err);
        tear_down(&site);
    }
    scratch_free(site.scratch);
    if (!measured)
        return NULL;
    return json_pack("{sI sI sI sO sO sO}", "events", (json_int_t)plan->events, "keys",
                     (json_int_t)plan->keys, "payload_bytes", (json_int_t)plan->payload_bytes, "trials",
                     trials, "best", choose_best(trials), "lighter_modes", lighter);
}
