/* Measures pairs of workers and batch size on the user's servers, with a scratch table and topic that it
 * removes again. Main's thread, before any other has started; it takes SIGINT, SIGTERM and SIGHUP. */
#pragma once

#include "ops/tune/plan.h"

#include <jansson.h>

/* {events, keys, payload_bytes, trials: [TRIAL], best: TRIAL, lighter_modes: [TRIAL]}, where a TRIAL is
 * {mode, workers, batch_size, events_per_second, latency_p50_ms, latency_p99_ms, memory_bytes, limit}.
 * `limit` is where the workers spent most of their time: "postgresql", "kafka" or "outbox".
 * `best` is the least demanding trial that comes within 5% of the highest rate.
 * `mode` is "stamped", "unstamped" or "append-only". The trials are in the real table's, and `lighter_modes`
 * has the best one again in each that follows. */
json_t *ops_tune(const struct tune_plan *plan, struct error *err);
