/* One publishing instance: its lease keeper, workers and janitor, each on a thread. Its creator owns it. */
#pragma once

#include "core/settings.h"
#include "metrics/counters.h"

enum {
    PIPELINE_GRACE_MS = 9000
};

struct pipeline;

/* Fails only for a fault of the configuration; a server that is away is waited for. */
struct pipeline *pipeline_start(const struct settings *settings, struct counters *counters,
                                struct error *err);

/* Whether it reaches both ends and no worker is stuck; else `err` says why. Any thread; it never waits. */
bool pipeline_is_ready(struct pipeline *pipeline, struct error *err);

/* Whether it has joined the other instances, and whether it has no rows in hand or in sight. Any thread. */
bool pipeline_has_begun(struct pipeline *pipeline);
bool pipeline_is_idle(struct pipeline *pipeline);

/* Finishes what is in flight, hands the partitions back and frees the pipeline. That takes less than
 * PIPELINE_GRACE_MS unless a server hangs; ending the process then loses nothing. */
void pipeline_stop(struct pipeline *pipeline);
