#include "sink/kafka/cluster.h"

#include "base/clock.h"
#include "base/thread.h"
#include "base/waker.h"
#include "sink/kafka/client.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum {
    ROUTINE_MS = 2000,
    BUSY_MS = 50,
    BUSY_ROUND_TRIPS = 5,
    FIRST_RETRY_MS = 100,
    MAX_RETRY_MS = 1000,
    MIN_TIMEOUT_MS = 2000,
    MAX_TIMEOUT_MS = 8000,
    FAILURES_TO_BE_AWAY = 2,
    FORGET_MISSING_MS = 60000,
    FORGET_READY_MS = 600000,
};

struct topic {
    rd_kafka_topic_t *handle; /* the thread's; while it has one, each probe asks about the topic */
    bool answered;
    rd_kafka_resp_err_t code;
    int64_t first_asked_us; /* since 1970 */
    int64_t asked_ms;
};

struct cluster {
    void (*changed)(void *context);
    void *context;
    pthread_t thread;
    struct waker waker;
    _Atomic unsigned generation;

    /* The thread's. */
    rd_kafka_t *client;
    GHashTable *partition_counts; /* by name; they outlast `topics`, as they do in a producer */
    char complaint[512];
    bool complaint_is_specific;
    int64_t last_took_ms;
    int timeout_ms;
    int retry_ms;
    struct trouble trouble;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t probed;
    bool closing;
    bool reachable;
    bool is_awaited; /* someone was told that an answer is on its way */
    struct error cause;
    GHashTable *topics; /* by name */
    int64_t answered_ms;
    int64_t busy_ms;   /* between two probes while events are sent */
    int64_t wanted_us; /* since 1970: when a newer answer was first asked for, or 0 */
};

/* A refused login or certificate also shows as a lost connection, which says less. */
static void note_complaint(rd_kafka_t *client, int code, const char *reason, void *context)
{
    struct cluster *cluster = context;
    bool specific = code == RD_KAFKA_RESP_ERR__AUTHENTICATION || code == RD_KAFKA_RESP_ERR__SSL;

    (void)client;
    if (code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN || (cluster->complaint_is_specific && !specific))
        return;
    g_strlcpy(cluster->complaint, reason, sizeof cluster->complaint);
    cluster->complaint_is_specific = specific;
}

static void topic_free(void *pointer)
{
    struct topic *topic = pointer;

    g_clear_pointer(&topic->handle, rd_kafka_topic_destroy);
    g_free(topic);
}

static gboolean tend_topic(void *name, void *value, void *context)
{
    const struct cluster *cluster = context;
    struct topic *topic = value;

    if (!topic->handle) {
        topic->handle = rd_kafka_topic_new(cluster->client, name, NULL);
        topic->answered |= !topic->handle;
    }
    return clock_ms() - topic->asked_ms > (topic->code ? FORGET_MISSING_MS : FORGET_READY_MS);
}

/* Returns whether a known topic is gone, or has another number of partitions. */
static bool learn_partitions(struct cluster *cluster, const struct rd_kafka_metadata_topic *told)
{
    int known = GPOINTER_TO_INT(g_hash_table_lookup(cluster->partition_counts, told->topic));

    if (told->err == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART)
        return g_hash_table_remove(cluster->partition_counts, told->topic);
    if (told->err || told->partition_cnt == 0 || told->partition_cnt == known)
        return false;
    g_hash_table_insert(cluster->partition_counts, g_strdup(told->topic),
                        GINT_TO_POINTER(told->partition_cnt));
    if (known)
        log_info("topic \"%s\" now has %d partitions instead of %d, so its keys move", told->topic,
                 told->partition_cnt, known);
    return known != 0;
}

static bool learn_topics(struct cluster *cluster, const struct rd_kafka_metadata *metadata)
{
    bool changed = false;

    for (int i = 0; i < metadata->topic_cnt; i++) {
        const struct rd_kafka_metadata_topic *told = &metadata->topics[i];
        struct topic *topic = g_hash_table_lookup(cluster->topics, told->topic);
        rd_kafka_resp_err_t code = told->err;

        if (!code && told->partition_cnt == 0)
            code = RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE;
        if (learn_partitions(cluster, told)) {
            cluster->generation++;
            changed = true;
        }
        if (topic) {
            changed |= topic->code != code;
            topic->code = code;
            topic->answered = true;
        }
    }
    return changed;
}

static bool learn_success(struct cluster *cluster, const struct rd_kafka_metadata *metadata, int64_t took_ms)
{
    bool changed = learn_topics(cluster, metadata) || !cluster->reachable;

    trouble_clear(&cluster->trouble, "reaching Kafka");
    cluster->reachable = true;
    cluster->complaint[0] = '\0';
    cluster->complaint_is_specific = false;
    cluster->timeout_ms = (int)CLAMP(4 * took_ms, MIN_TIMEOUT_MS, MAX_TIMEOUT_MS);
    cluster->answered_ms = clock_ms();
    cluster->wanted_us = 0;

    /* A distant or large cluster is asked less often; one slow answer shows neither. */
    cluster->busy_ms = BUSY_MS + BUSY_ROUND_TRIPS * MIN(took_ms, cluster->last_took_ms);
    cluster->last_took_ms = took_ms;
    return changed;
}

static bool learn_failure(struct cluster *cluster, rd_kafka_resp_err_t code, int failures)
{
    bool changed = cluster->reachable;

    if (code == RD_KAFKA_RESP_ERR__TIMED_OUT)
        cluster->timeout_ms = MIN(2 * cluster->timeout_ms, MAX_TIMEOUT_MS);
    if (cluster->reachable && failures < FAILURES_TO_BE_AWAY)
        return false;
    cluster->reachable = false;
    error_set(&cluster->cause, ERROR_UNAVAILABLE, "cannot reach Kafka: %s",
              *cluster->complaint ? cluster->complaint : rd_kafka_err2str(code));
    error_hint(&cluster->cause,
               cluster->complaint_is_specific
                   ? "check the login and the certificates in kafka.properties"
                   : "check kafka.brokers, the security protocol, and that the brokers are up");
    kafka_explain_refused_login(cluster->complaint, &cluster->cause);
    trouble_report(&cluster->trouble, "reaching Kafka", &cluster->cause);
    return changed;
}

static gboolean is_not_ready(void *name, void *topic, void *unused)
{
    (void)name;
    (void)unused;
    return ((const struct topic *)topic)->code != RD_KAFKA_RESP_ERR_NO_ERROR;
}

/* One request tells whether the cluster lives, and about every topic. Returns how long to wait for the next.
 */
static int probe(struct cluster *cluster, int *failures)
{
    const struct rd_kafka_metadata *metadata = NULL;
    int64_t began_ms = clock_ms();
    rd_kafka_resp_err_t code = rd_kafka_metadata(cluster->client, 0, NULL, &metadata, cluster->timeout_ms);

    rd_kafka_poll(cluster->client, 0);
    *failures = code ? *failures + 1 : 0;
    pthread_mutex_lock(&cluster->lock);
    bool changed = code ? learn_failure(cluster, code, *failures)
                        : learn_success(cluster, metadata, clock_ms() - began_ms);
    bool all_well = !code && !g_hash_table_find(cluster->topics, is_not_ready, NULL);
    changed |= cluster->is_awaited;
    cluster->is_awaited = false;
    pthread_cond_broadcast(&cluster->probed);
    pthread_mutex_unlock(&cluster->lock);

    if (!code)
        rd_kafka_metadata_destroy(metadata);
    if (changed && cluster->changed)
        cluster->changed(cluster->context);
    cluster->retry_ms = all_well || code ? FIRST_RETRY_MS : MIN(2 * cluster->retry_ms, MAX_RETRY_MS);
    return all_well ? ROUTINE_MS : cluster->retry_ms;
}

static void watch(void *argument)
{
    struct cluster *cluster = argument;

    for (int failures = 0;;) {
        pthread_mutex_lock(&cluster->lock);
        bool closing = cluster->closing;
        g_hash_table_foreach_remove(cluster->topics, tend_topic, cluster);
        pthread_mutex_unlock(&cluster->lock);
        if (closing)
            return;
        waker_sleep(&cluster->waker, probe(cluster, &failures));
    }
}

struct cluster *cluster_open(const struct settings *settings, void (*changed)(void *context), void *context,
                             struct error *err)
{
    rd_kafka_conf_t *conf = kafka_configure(settings, NULL, err);
    struct cluster *cluster = g_new0(struct cluster, 1);

    if (conf) {
        rd_kafka_conf_set_error_cb(conf, note_complaint);
        rd_kafka_conf_set_opaque(conf, cluster);
    }
    cluster->client = kafka_client_open(RD_KAFKA_PRODUCER, conf, err);
    if (!cluster->client) {
        g_free(cluster);
        return NULL;
    }
    cluster->changed = changed;
    cluster->context = context;
    cluster->timeout_ms = MIN_TIMEOUT_MS;
    cluster->retry_ms = FIRST_RETRY_MS;
    cluster->topics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, topic_free);
    cluster->partition_counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    waker_init(&cluster->waker);
    pthread_mutex_init(&cluster->lock, NULL);
    pthread_cond_init(&cluster->probed, NULL);
    cluster->thread = thread_start("cluster", watch, cluster);
    return cluster;
}

void cluster_close(struct cluster *cluster)
{
    if (!cluster)
        return;
    pthread_mutex_lock(&cluster->lock);
    cluster->closing = true;
    pthread_mutex_unlock(&cluster->lock);
    waker_wake(&cluster->waker);
    pthread_join(cluster->thread, NULL);
    g_hash_table_destroy(cluster->topics);
    g_hash_table_destroy(cluster->partition_counts);
    rd_kafka_destroy(cluster->client);
    pthread_cond_destroy(&cluster->probed);
    pthread_mutex_destroy(&cluster->lock);
    waker_destroy(&cluster->waker);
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
    pthread_mutex_lock(&cluster->lock);
    bool reachable = check_reachable(cluster, err);
    pthread_mutex_unlock(&cluster->lock);
    return reachable;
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

static struct topic *ask_about(struct cluster *cluster, const char *name)
{
    struct topic *topic = g_hash_table_lookup(cluster->topics, name);

    if (!topic) {
        topic = g_new0(struct topic, 1);
        topic->code = RD_KAFKA_RESP_ERR__IN_PROGRESS;
        topic->first_asked_us = g_get_real_time();
        g_hash_table_insert(cluster->topics, g_strdup(name), topic);
        waker_wake(&cluster->waker);
    }
    topic->asked_ms = clock_ms();
    return topic;
}

/* Waits for the next probe. False if there is no use in that: the cluster is away, or the time is up. */
static bool await_probe(struct cluster *cluster, int64_t since_us, int wait_ms)
{
    int64_t deadline_us = since_us + (int64_t)wait_ms * 1000;
    const struct timespec deadline = {deadline_us / G_USEC_PER_SEC, deadline_us % G_USEC_PER_SEC * 1000};

    if (is_away(cluster) || g_get_real_time() >= deadline_us)
        return false;
    pthread_cond_timedwait(&cluster->probed, &cluster->lock, &deadline);
    return true;
}

/* Placement: events are sent only on a recent answer, as a topic that was created anew takes them on any
 * partition that it has. The next answer is asked for at half that age, so a busy worker does not wait. */
static void await_recent_answer(struct cluster *cluster, int wait_ms)
{
    int64_t answered_ms = cluster->answered_ms;
    int64_t age_ms = clock_ms() - answered_ms;

    if (age_ms > cluster->busy_ms && !cluster->wanted_us) {
        cluster->wanted_us = g_get_real_time();
        waker_wake(&cluster->waker);
    }
    if (age_ms > 2 * cluster->busy_ms)
        while (cluster->answered_ms == answered_ms && await_probe(cluster, cluster->wanted_us, wait_ms))
            continue;
}

unsigned cluster_generation(struct cluster *cluster)
{
    return cluster->generation;
}

void cluster_await_recent_answer(struct cluster *cluster, int wait_ms)
{
    pthread_mutex_lock(&cluster->lock);
    await_recent_answer(cluster, wait_ms);
    pthread_mutex_unlock(&cluster->lock);
}

bool cluster_topic_is_ready(struct cluster *cluster, const char *name, int wait_ms, struct error *err)
{
    pthread_mutex_lock(&cluster->lock);
    if (ask_about(cluster, name)->code == RD_KAFKA_RESP_ERR_NO_ERROR)
        await_recent_answer(cluster, wait_ms);
    const struct topic *topic = ask_about(cluster, name);

    while (!topic->answered && await_probe(cluster, topic->first_asked_us, wait_ms))
        topic = ask_about(cluster, name);
    bool ready = check_reachable(cluster, err) && check_topic(name, topic->code, err);
    pthread_mutex_unlock(&cluster->lock);
    return ready;
}

enum readiness cluster_ask(struct cluster *cluster, const char *name, struct error *err)
{
    pthread_mutex_lock(&cluster->lock);
    const struct topic *topic = ask_about(cluster, name);
    int64_t age_ms = clock_ms() - cluster->answered_ms;

    if (!topic->code && age_ms > cluster->busy_ms && !cluster->wanted_us) {
        cluster->wanted_us = g_get_real_time();
        waker_wake(&cluster->waker);
    }
    bool is_stale = !topic->code && age_ms > 2 * cluster->busy_ms;
    int64_t asked_us = is_stale ? cluster->wanted_us : topic->first_asked_us;
    bool unknown =
        (is_stale || !topic->answered) && !is_away(cluster) && g_get_real_time() - asked_us < G_USEC_PER_SEC;
    bool ready = !unknown && check_reachable(cluster, err) && check_topic(name, topic->code, err);

    cluster->is_awaited |= unknown;
    pthread_mutex_unlock(&cluster->lock);
    return unknown ? READINESS_UNKNOWN : ready ? READINESS_READY : READINESS_UNAVAILABLE;
}

bool cluster_topic_is_missing(struct cluster *cluster, const char *name)
{
    pthread_mutex_lock(&cluster->lock);
    bool missing =
        cluster->reachable && ask_about(cluster, name)->code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART;
    pthread_mutex_unlock(&cluster->lock);
    return missing;
}

void cluster_look_again(struct cluster *cluster)
{
    waker_wake(&cluster->waker);
}
