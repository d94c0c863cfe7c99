#include "sink/kafka/watcher.h"

#include "base/clock.h"

#include <assert.h>

enum {
    FEW_TOPICS = 64,
    SLICE_TOPICS = 1000,
    ROUTINE_MS = 2000,
    BUSY_MS = 50,
    BUSY_ROUND_TRIPS = 5,
    FIRST_RETRY_MS = 100,
    MAX_RETRY_MS = 1000,
    FAILURES_TO_BE_AWAY = 2,
    FORGET_FURTHER_MS = 5000,
    FORGET_MISSING_MS = 60000,
    FORGET_READY_MS = 600000,
};

void watcher_wake(struct watcher *watcher)
{
    watcher->is_wanted = true;
    g_cond_signal(&watcher->woken);
}

/* Isolation: the first watcher's request stays small, and a ready topic never shares a request with many that
 * are not. */
void watcher_assign(struct cluster *cluster, struct topic *topic)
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
        watcher_wake(topic->watcher);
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
        watcher_assign(watcher->cluster, topic);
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

void watcher_start(struct cluster *cluster, enum role role, struct lookup *lookup)
{
    struct watcher *watcher = &cluster->watchers[role];

    watcher->cluster = cluster;
    watcher->role = role;
    watcher->lookups = g_ptr_array_new_with_free_func((GDestroyNotify)lookup_free);
    if (lookup)
        g_ptr_array_add(watcher->lookups, lookup);
    watcher->topics = g_hash_table_new(NULL, NULL);
    g_cond_init(&watcher->woken);
    watcher->thread = thread_start("cluster", watch, watcher);
}

void watcher_destroy(struct watcher *watcher)
{
    g_ptr_array_unref(watcher->lookups);
    g_hash_table_destroy(watcher->topics);
    g_cond_clear(&watcher->woken);
}
