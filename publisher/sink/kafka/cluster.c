/* Each topic that is asked about has one of three watchers, which asks Kafka about all of its topics in a
 * few requests. They have threads and clients of their own, so that thousands of new topics do not delay the
 * known ones.
 */
#include "sink/kafka/cluster.h"

#include "base/clock.h"
#include "base/secret.h"
#include "base/thread.h"
#include "sink/kafka/creator.h"
#include "sink/kafka/lookup.h"

#include <assert.h>
#include <string.h>

enum {
    FEW_TOPICS = 64,
    SLICE_TOPICS = 1000,
    ROUTINE_MS = 2000,
    BUSY_MS = 50,
    BUSY_ROUND_TRIPS = 5,
    PATIENCE_MS = 1000,
    CONTACT_MS = 6000,
    AWAITED_RECENT_MS = 500,
    FIRST_RETRY_MS = 100,
    MAX_RETRY_MS = 1000,
    FAILURES_TO_BE_AWAY = 2,
    FORGET_FURTHER_MS = 5000,
    FORGET_MISSING_MS = 60000,
    FORGET_READY_MS = 600000,
};

enum role {
    ROLE_FIRST,   /* the first few topics, which are all that most have; and whether the cluster lives */
    ROLE_FURTHER, /* further topics that are ready and in use, and a few new ones */
    ROLE_MISSING, /* the rest: those that are not ready, and floods of new ones */
    ROLE_COUNT,
};

struct topic {
    struct watcher *watcher; /* NULL while nobody asks */
    rd_kafka_resp_err_t code;
    int partitions; /* as last told, or 0; kept for good, as a producer may keep it */
    int64_t asked_ms, answered_ms;
    int64_t busy_ms;   /* between two answers while events are sent */
    int64_t wanted_ms; /* since when a newer answer is wanted, or 0 */
    bool is_awaited;   /* the last to ask was told to wait */
    char name[];
};

struct watcher {
    struct cluster *cluster;
    enum role role;
    pthread_t thread;

    /* Its thread's. */
    GPtrArray *lookups; /* one for each slice of its topics */
    struct trouble trouble;
    int failures, retry_ms;
    int64_t last_took_ms;

    /* Under the cluster's lock. */
    GHashTable *topics; /* a set */
    GCond woken;
    bool is_wanted;
};

struct cluster {
    const struct settings *settings;
    void (*changed)(void *context);
    void *context;
    struct refusals *refusals;
    struct creator *creator; /* NULL unless topics are created */
    _Atomic unsigned generation;
    _Atomic bool closing;
    struct watcher watchers[ROLE_COUNT];

    GMutex lock; /* guards the rest */
    GCond answered;
    bool reachable;
    struct error cause;
    GHashTable *topics; /* by name */
};

static void wake(struct watcher *watcher)
{
    watcher->is_wanted = true;
    g_cond_signal(&watcher->woken);
}

/* Isolation: the first watcher's request stays small, and a ready topic never shares a request with many that
 * are not. */
static void assign(struct cluster *cluster, struct topic *topic)
{
    struct watcher *watchers = cluster->watchers;
    bool is_one_of_few_new =
        !topic->answered_ms && g_hash_table_size(watchers[ROLE_FURTHER].topics) < FEW_TOPICS;

    if (topic->watcher)
        g_hash_table_remove(topic->watcher->topics, topic);
    if (g_hash_table_size(watchers[ROLE_FIRST].topics) < FEW_TOPICS)
        topic->watcher = &watchers[ROLE_FIRST];
    else
        topic->watcher = &watchers[!topic->code || is_one_of_few_new ? ROLE_FURTHER : ROLE_MISSING];
    g_hash_table_add(topic->watcher->topics, topic);
    if (topic->code)
        wake(topic->watcher);
    assert(g_hash_table_size(watchers[ROLE_FIRST].topics) <= FEW_TOPICS);
}

/* Placement: the generation rises before anyone can see the answer that changed a topic's partitions. */
static bool learn_partitions(struct cluster *cluster, struct topic *topic,
                             const struct rd_kafka_metadata_topic *told)
{
    int known = topic->partitions;

    if (told->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        topic->partitions = 0;
    else if (!told->err && told->partition_cnt > 0)
        topic->partitions = told->partition_cnt;
    if (!known || known == topic->partitions)
        return false;
    if (topic->partitions)
        log_info("topic \"%s\" now has %d partitions instead of %d, so its keys move", topic->name,
                 topic->partitions, known);
    cluster->generation++;
    return true;
}

/* Returns whether anyone should ask again. */
static bool learn_topic(struct watcher *watcher, const struct rd_kafka_metadata_topic *told, int64_t busy_ms)
{
    struct topic *topic = g_hash_table_lookup(watcher->cluster->topics, told->topic);
    rd_kafka_resp_err_t code = told->err;

    if (!topic || topic->watcher != watcher)
        return false;
    if (!code && told->partition_cnt == 0)
        code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
    bool changed = learn_partitions(watcher->cluster, topic, told) || topic->code != code ||
                   (topic->is_awaited && topic->wanted_ms);

    topic->code = code;
    topic->answered_ms = clock_ms();
    topic->busy_ms = busy_ms;
    topic->wanted_ms = 0;
    if (watcher->role == (code ? ROLE_FURTHER : ROLE_MISSING))
        assign(watcher->cluster, topic);
    return changed;
}

static bool learn_success(struct watcher *watcher, const struct rd_kafka_metadata *metadata, int64_t took_ms)
{
    struct cluster *cluster = watcher->cluster;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cluster->lock);
    bool changed = watcher->role == ROLE_FIRST && !cluster->reachable;

    /* A distant or large cluster is asked less often; one slow answer shows neither. */
    int64_t busy_ms =
        BUSY_MS + BUSY_ROUND_TRIPS * MIN(took_ms, watcher->last_took_ms) * watcher->lookups->len;

    trouble_clear(&watcher->trouble, "reaching Kafka");
    cluster->reachable |= changed;
    watcher->failures = 0;
    watcher->last_took_ms = took_ms;
    for (int i = 0; i < metadata->topic_cnt; i++)
        changed |= learn_topic(watcher, &metadata->topics[i], busy_ms);
    return changed;
}

static bool learn_failure(struct watcher *watcher, const struct error *cause)
{
    struct cluster *cluster = watcher->cluster;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cluster->lock);
    bool was_reachable = cluster->reachable;

    if (++watcher->failures < FAILURES_TO_BE_AWAY && was_reachable)
        return false;
    if (watcher->role == ROLE_FIRST) {
        cluster->reachable = false;
        cluster->cause = *cause;
    }
    if (watcher->role == ROLE_FIRST || was_reachable)
        trouble_report(&watcher->trouble, "reaching Kafka", cause);
    return was_reachable;
}

static void ask_kafka(struct watcher *watcher, struct lookup *lookup, const GPtrArray *names, bool is_urgent)
{
    struct cluster *cluster = watcher->cluster;
    struct error err;
    bool prepared = lookup_prepare(lookup, names, is_urgent, &err);
    int64_t began_ms = clock_ms();
    const struct rd_kafka_metadata *metadata = prepared ? lookup_run(lookup, &err) : NULL;
    bool changed =
        metadata ? learn_success(watcher, metadata, clock_ms() - began_ms) : learn_failure(watcher, &err);

    g_clear_pointer(&metadata, rd_kafka_metadata_destroy);
    g_cond_broadcast(&cluster->answered);
    if (changed && cluster->changed)
        cluster->changed(cluster->context);
}

/* Cost: librdkafka's work grows with the square of a client's topics, so each client gets a slice of them.
 * The number of slices is a power of two, so that it seldom changes. */
static void ask_in_slices(struct watcher *watcher, const GPtrArray *names, bool is_urgent)
{
    guint count = names->len > 0 || watcher->role == ROLE_FIRST;

    while (count * SLICE_TOPICS < names->len)
        count *= 2;
    while (watcher->lookups->len < count)
        g_ptr_array_add(watcher->lookups, lookup_new(watcher->cluster->settings));
    g_ptr_array_set_size(watcher->lookups, (int)count);
    for (guint number = 0; number < count && !watcher->cluster->closing; number++) {
        g_autoptr(GPtrArray) slice = g_ptr_array_new();

        for (guint i = 0; i < names->len; i++)
            if (g_str_hash(names->pdata[i]) % count == number)
                g_ptr_array_add(slice, names->pdata[i]);
        ask_kafka(watcher, watcher->lookups->pdata[number], slice, is_urgent);
    }
}

static gboolean release_if_idle(void *key, void *value G_GNUC_UNUSED, void *context)
{
    const struct watcher *watcher = context;
    struct topic *topic = key;
    int limit_ms = watcher->role == ROLE_FIRST ? FORGET_READY_MS : FORGET_FURTHER_MS;

    if (clock_ms() - topic->asked_ms <= (topic->code ? FORGET_MISSING_MS : limit_ms))
        return false;
    topic->watcher = NULL;
    topic->wanted_ms = 0;
    if (!topic->partitions)
        g_hash_table_remove(watcher->cluster->topics, topic->name);
    return true;
}

static GPtrArray *list_names(struct watcher *watcher)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    GHashTableIter iterator;

    g_hash_table_foreach_remove(watcher->topics, release_if_idle, watcher);
    g_hash_table_iter_init(&iterator, watcher->topics);
    for (void *topic; g_hash_table_iter_next(&iterator, &topic, NULL);)
        g_ptr_array_add(names, g_strdup(((struct topic *)topic)->name));
    return names;
}

static gboolean is_not_ready(void *topic, void *value G_GNUC_UNUSED, void *context G_GNUC_UNUSED)
{
    return ((const struct topic *)topic)->code != RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* A topic that is not ready is asked about again within a second, so that its creation is soon noticed. */
static void await_next_turn(struct watcher *watcher)
{
    bool all_ready = !g_hash_table_find(watcher->topics, is_not_ready, NULL);

    watcher->retry_ms = all_ready || watcher->failures
                            ? FIRST_RETRY_MS
                            : CLAMP(2 * watcher->retry_ms, FIRST_RETRY_MS, MAX_RETRY_MS);
    int wait_ms = all_ready && !watcher->failures ? ROUTINE_MS : watcher->retry_ms;
    int64_t until_us = g_get_monotonic_time() + wait_ms * G_TIME_SPAN_MILLISECOND;

    while (!watcher->is_wanted && g_cond_wait_until(&watcher->woken, &watcher->cluster->lock, until_us))
        continue;
}

static void watch(void *argument)
{
    struct watcher *watcher = argument;
    struct cluster *cluster = watcher->cluster;

    g_mutex_lock(&cluster->lock);
    while (!cluster->closing) {
        g_autoptr(GPtrArray) names = list_names(watcher);
        bool is_urgent = watcher->is_wanted;

        watcher->is_wanted = false;
        g_mutex_unlock(&cluster->lock);
        ask_in_slices(watcher, names, is_urgent);
        g_mutex_lock(&cluster->lock);
        await_next_turn(watcher);
    }
    g_mutex_unlock(&cluster->lock);
}

static void wake_all(void *context)
{
    struct cluster *cluster = context;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cluster->lock);

    for (enum role role = 0; role < ROLE_COUNT; role++)
        wake(&cluster->watchers[role]);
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
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        struct watcher *watcher = &cluster->watchers[role];

        watcher->cluster = cluster;
        watcher->role = role;
        watcher->lookups = g_ptr_array_new_with_free_func((GDestroyNotify)lookup_free);
        if (role == ROLE_FIRST)
            g_ptr_array_add(watcher->lookups, first);
        watcher->topics = g_hash_table_new(NULL, NULL);
        g_cond_init(&watcher->woken);
        watcher->thread = thread_start("cluster", watch, watcher);
    }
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
    for (enum role role = 0; role < ROLE_COUNT; role++) {
        g_ptr_array_unref(cluster->watchers[role].lookups);
        g_hash_table_destroy(cluster->watchers[role].topics);
        g_cond_clear(&cluster->watchers[role].woken);
    }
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
        assign(cluster, topic);
    topic->asked_ms = clock_ms();
    bool is_aging = !topic->code && topic->asked_ms - topic->answered_ms > topic->busy_ms;

    if ((is_aging || !topic->answered_ms) && !topic->wanted_ms) {
        topic->wanted_ms = topic->asked_ms;
        wake(topic->watcher);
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

    wake(&cluster->watchers[ROLE_FIRST]);
    wake(&cluster->watchers[ROLE_FURTHER]);
}
