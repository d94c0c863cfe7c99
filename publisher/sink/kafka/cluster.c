/* Judges for callers, by what the watchers have been told, whether Kafka and a topic can have events. */
#include "sink/kafka/cluster.h"

#include "base/clock.h"
#include "base/secret.h"
#include "sink/kafka/creator.h"
#include "sink/kafka/watcher.h"

#include <assert.h>
#include <string.h>

enum {
    PATIENCE_MS = 1000,
    CONTACT_MS = 6000,
    AWAITED_RECENT_MS = 500,
};

static void wake_all(void *context)
{
    struct cluster *cluster = context;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cluster->lock);

    for (enum role role = 0; role < ROLE_COUNT; role++)
        watcher_wake(&cluster->watchers[role]);
}

struct cluster *cluster_open(const struct settings *settings, void (*changed)(void *context), void *context,
                             struct error *err)
{
    g_autoptr(GPtrArray) no_names = g_ptr_array_new();
    struct lookup *first = lookup_new(settings);

    if (!lookup_prepare(first, no_names, false, err)) {
        lookup_free(first);
        return NULL;
    }
    struct cluster *cluster = g_new0(struct cluster, 1);

    cluster->settings = settings;
    cluster->changed = changed;
    cluster->context = context;
    cluster->refusals = refusals_new();
    cluster->topics = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    g_mutex_init(&cluster->lock);
    g_cond_init(&cluster->answered);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        watcher_start(cluster, role, role == ROLE_FIRST ? first : NULL);
    cluster->creator = settings->kafka.create_topics ? creator_open(settings, wake_all, cluster) : NULL;
    return cluster;
}

void cluster_close(struct cluster *cluster)
{
    if (!cluster)
        return;
    creator_close(cluster->creator);
    cluster->closing = true;
    wake_all(cluster);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        pthread_join(cluster->watchers[role].thread, NULL);
    for (enum role role = 0; role < ROLE_COUNT; role++)
        watcher_destroy(&cluster->watchers[role]);
    g_hash_table_destroy(cluster->topics);
    refusals_free(cluster->refusals);
    g_cond_clear(&cluster->answered);
    g_mutex_clear(&cluster->lock);
    g_free(cluster);
}

static bool is_away(const struct cluster *cluster)
{
    return !cluster->reachable && cluster->cause.kind != ERROR_NONE;
}

static bool check_reachable(const struct cluster *cluster, struct error *err)
{
    if (is_away(cluster))
        *err = cluster->cause;
    else if (!cluster->reachable)
        error_set(err, ERROR_UNAVAILABLE, "Kafka has not answered yet");
    return cluster->reachable;
}

bool cluster_is_reachable(struct cluster *cluster, struct error *err)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cluster->lock);

    return check_reachable(cluster, err);
}

bool cluster_await(struct cluster *cluster, struct error *err)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cluster->lock);
    int wait_ms = CONTACT_MS + (cluster->settings->kafka.token_command ? SECRET_COMMAND_MS : 0);
    int64_t until_us = g_get_monotonic_time() + wait_ms * G_TIME_SPAN_MILLISECOND;

    while (!cluster->reachable && g_cond_wait_until(&cluster->answered, &cluster->lock, until_us))
        continue;
    return check_reachable(cluster, err);
}

static bool check_topic(const char *name, rd_kafka_resp_err_t code, struct error *err)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_NO_ERROR:
        return true;
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
        error_set(err, ERROR_UNAVAILABLE, "topic \"%s\" does not exist", name);
        return error_hint(err, "create the topic, or route its events elsewhere");
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
        error_set(err, ERROR_UNAVAILABLE, "topic \"%s\" is forbidden: authorization failed", name);
        return error_hint(err, "allow this principal to describe and write the topic");
    case RD_KAFKA_RESP_ERR__IN_PROGRESS:
        return error_set(err, ERROR_UNAVAILABLE, "Kafka has not yet confirmed topic \"%s\"", name);
    default:
        return error_set(err, ERROR_UNAVAILABLE, "topic \"%s\" is not ready: %s", name,
                         rd_kafka_err2str(code));
    }
}

/* Has the topic watched. The next answer is asked for at half the age that is still recent, so that a busy
 * topic's events do not wait. */
static struct topic *ask_about(struct cluster *cluster, const char *name)
{
    struct topic *topic = g_hash_table_lookup(cluster->topics, name);

    if (!topic) {
        topic = g_malloc0(sizeof *topic + strlen(name) + 1);
        memcpy(topic->name, name, strlen(name) + 1);
        topic->code = RD_KAFKA_RESP_ERR__IN_PROGRESS;
        g_hash_table_insert(cluster->topics, topic->name, topic);
    }
    if (!topic->watcher)
        watcher_assign(cluster, topic);
    topic->asked_ms = clock_ms();
    bool is_aging = !topic->code && topic->asked_ms - topic->answered_ms > topic->busy_ms;

    if ((is_aging || !topic->answered_ms) && !topic->wanted_ms) {
        topic->wanted_ms = topic->asked_ms;
        watcher_wake(topic->watcher);
    }
    return topic;
}

/* Placement: events are sent only on a recent answer, as a topic that was created anew takes them on any
 * partition that it has. An answer that was waited for is recent for longer, or a caller that is slow to come
 * back would never get one. After `wait_ms` without an answer, the last one stands. */
static enum readiness judge(struct cluster *cluster, struct topic *topic, int wait_ms, struct error *err)
{
    int64_t recent_ms = MAX(2 * topic->busy_ms, topic->is_awaited ? AWAITED_RECENT_MS : 0);
    bool is_recent = topic->answered_ms && topic->asked_ms - topic->answered_ms <= recent_ms;

    assert(topic->code || is_recent || topic->wanted_ms);
    topic->is_awaited =
        !is_recent && topic->wanted_ms && topic->asked_ms - topic->wanted_ms < wait_ms && !is_away(cluster);
    if (topic->is_awaited)
        return READINESS_UNKNOWN;
    return check_reachable(cluster, err) && check_topic(topic->name, topic->code, err)
               ? READINESS_READY
               : READINESS_UNAVAILABLE;
}

static bool is_missing(const struct cluster *cluster, const struct topic *topic)
{
    return cluster->reachable && topic->code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
}

enum readiness cluster_ask(struct cluster *cluster, const char *name, struct error *err)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cluster->lock);
    struct topic *topic = ask_about(cluster, name);
    enum readiness readiness = judge(cluster, topic, PATIENCE_MS, err);

    if (readiness == READINESS_UNAVAILABLE && cluster->creator && is_missing(cluster, topic) &&
        creator_want(cluster->creator, name, err))
        return READINESS_UNKNOWN;
    return readiness;
}

bool cluster_topic_is_ready(struct cluster *cluster, const char *name, int wait_ms, struct error *err)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cluster->lock);

    for (;;) {
        struct topic *topic = ask_about(cluster, name);
        enum readiness readiness = judge(cluster, topic, wait_ms, err);
        int64_t left_ms = topic->wanted_ms + wait_ms - topic->asked_ms;

        if (readiness != READINESS_UNKNOWN)
            return readiness == READINESS_READY;
        g_cond_wait_until(&cluster->answered, &cluster->lock,
                          g_get_monotonic_time() + left_ms * G_TIME_SPAN_MILLISECOND);
    }
}

unsigned cluster_generation(struct cluster *cluster)
{
    return cluster->generation;
}

struct refusals *cluster_refusals(struct cluster *cluster)
{
    return cluster->refusals;
}

bool cluster_topic_is_missing(struct cluster *cluster, const char *name)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cluster->lock);

    return is_missing(cluster, ask_about(cluster, name));
}

bool cluster_is_creating(struct cluster *cluster)
{
    return cluster->creator && creator_is_busy(cluster->creator);
}

void cluster_look_again(struct cluster *cluster)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cluster->lock);

    watcher_wake(&cluster->watchers[ROLE_FIRST]);
    watcher_wake(&cluster->watchers[ROLE_FURTHER]);
}
