/* What the process has done since it started. The daemon owns it; any thread adds to it and reads it. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#define OTHER_DESTINATIONS "other"

enum {
    HISTOGRAM_BOUNDS = 12,
    MAX_NAMED_DESTINATIONS = 200, /* of all outboxes together */
};

struct histogram {
    const int64_t *bounds;                         /* HISTOGRAM_BOUNDS inclusive upper bounds, ascending */
    _Atomic uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* not cumulative; the last has no bound */
    _Atomic uint64_t sum;
};

/* For one destination of one outbox, or for all its others. */
struct destination_counters {
    char *name;
    _Atomic uint64_t published;
    _Atomic uint64_t failed_attempts;
    _Atomic uint64_t failures; /* events that used their last attempt */
    _Atomic uint64_t dead_lettered;
    struct histogram latency_ms;
};

/* For one outbox. */
struct counters {
    _Atomic uint64_t published;
    _Atomic uint64_t dropped; /* by a route */
    _Atomic uint64_t retried; /* attempts that failed, with another to come */
    _Atomic uint64_t failed;  /* events that used their last attempt, and wait for an operator */
    _Atomic uint64_t purged;
    _Atomic uint64_t leases_lost;
    _Atomic uint64_t partitions_owned;
    _Atomic uint64_t awake_us;          /* of all workers: computing, or waiting for PostgreSQL */
    _Atomic uint64_t awaiting_sinks_us; /* of all workers: asleep until events are acknowledged */
    struct histogram latency_ms;        /* from when an event was due until its acknowledgement */
    struct histogram batch_rows;

    GHashTable *named; /* its destinations that have counters of their own; the ledger's */
    struct destination_counters *_Atomic others; /* NULL until there is one */
};

struct ledger {
    _Atomic uint64_t reloads;
    atomic_bool is_reload_refused;
    _Atomic uint64_t exported_spans;
    _Atomic uint64_t dropped_spans;

    GMutex lock; /* guards the tables */
    GHashTable *by_outbox;
    _Atomic int named_destinations;
};

void ledger_init(struct ledger *ledger);
void ledger_destroy(struct ledger *ledger);

/* They last as long as the ledger, so they go on after a reload. */
struct counters *ledger_counters(struct ledger *ledger, const char *outbox);
uint64_t ledger_count_published(struct ledger *ledger);

/* The destination's own counters if it has some, or there is room for them; else those that the outbox's
 * other destinations share, as also for a NULL `name`. */
struct destination_counters *ledger_destination(struct ledger *ledger, struct counters *counters,
                                                const char *name);

/* All of an outbox's struct destination_counters so far, by name. Unref the array. */
GPtrArray *ledger_list_destinations(struct ledger *ledger, const struct counters *counters);

void histogram_observe(struct histogram *histogram, int64_t value);
