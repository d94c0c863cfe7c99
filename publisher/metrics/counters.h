/* What the process has done since it started. The daemon owns it; any thread adds to it and reads it. */
#pragma once

#include <glib.h>
#include <stdatomic.h>
#include <stdint.h>

enum {
    HISTOGRAM_BOUNDS = 12
};

struct histogram {
    const int64_t *bounds;                         /* HISTOGRAM_BOUNDS inclusive upper bounds, ascending */
    _Atomic uint64_t counts[HISTOGRAM_BOUNDS + 1]; /* not cumulative; the last has no bound */
    _Atomic uint64_t sum;
};

/* For one outbox. */
struct counters {
    _Atomic uint64_t published;
    _Atomic uint64_t retried; /* attempts that failed, with another to come */
    _Atomic uint64_t failed;  /* events that used their last attempt */
    _Atomic uint64_t purged;
    _Atomic uint64_t leases_lost;
    _Atomic uint64_t partitions_owned;
    _Atomic uint64_t awake_us;          /* of all workers: computing, or waiting for PostgreSQL */
    _Atomic uint64_t awaiting_sinks_us; /* of all workers: asleep until events are acknowledged */
    struct histogram latency_ms;        /* from when an event was due until its acknowledgement */
    struct histogram batch_rows;
};

struct ledger {
    _Atomic uint64_t reloads;
    atomic_bool is_reload_refused;

    GMutex lock; /* guards the table */
    GHashTable *by_outbox;
};

void ledger_init(struct ledger *ledger);
void ledger_destroy(struct ledger *ledger);

/* They last as long as the ledger, so they go on after a reload. */
struct counters *ledger_counters(struct ledger *ledger, const char *outbox);
uint64_t ledger_count_published(struct ledger *ledger);

void histogram_observe(struct histogram *histogram, int64_t value);
