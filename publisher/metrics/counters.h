/* What an instance has done since it started. The daemon owns it; any thread adds to it and reads it. */
#pragma once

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

struct counters {
    _Atomic uint64_t published;
    _Atomic uint64_t retried; /* attempts that failed, with another to come */
    _Atomic uint64_t failed;  /* events that used their last attempt */
    _Atomic uint64_t purged;
    _Atomic uint64_t leases_lost;
    _Atomic uint64_t partitions_owned;
    _Atomic uint64_t reloads;
    atomic_bool is_reload_refused;
    _Atomic uint64_t awake_us;          /* of all workers: computing, or waiting for PostgreSQL */
    _Atomic uint64_t awaiting_sinks_us; /* of all workers: asleep until events are acknowledged */
    struct histogram latency_ms;        /* from when an event was due until its acknowledgement */
    struct histogram batch_rows;
};

void counters_init(struct counters *counters);
void histogram_observe(struct histogram *histogram, int64_t value);
