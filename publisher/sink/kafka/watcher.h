/* The threads that ask Kafka about topics, and what they share with cluster.c, which judges by their answers.
 * Only for those two.
 *
 * Each topic that is asked about has one of three watchers, which asks Kafka about all of its topics in a few
 * requests. They have threads and clients of their own, so that thousands of new topics do not delay the
 * known ones. */
#pragma once

#include "base/thread.h"
#include "sink/kafka/lookup.h"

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

/* `lookup`, unless NULL, becomes its first. */
void watcher_start(struct cluster *cluster, enum role role, struct lookup *lookup);

/* Once the threads of all watchers have been joined, as each may hand topics to the others. */
void watcher_destroy(struct watcher *watcher);

/* These two need the cluster's lock. The first has it ask now; the second gives the topic its watcher. */
void watcher_wake(struct watcher *watcher);
void watcher_assign(struct cluster *cluster, struct topic *topic);
