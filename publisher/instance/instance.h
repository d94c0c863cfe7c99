/* One publishing instance: its lease keeper, workers and janitor, each on a thread. Its creator owns it. */
#pragma once

#include "base/settings.h"
#include "metrics/counters.h"

enum {
    INSTANCE_GRACE_MS = 9000
};

struct instance;

/* Fails only for a fault of the configuration; a server that is away is waited for. */
struct instance *instance_start(const struct settings *settings, struct counters *counters,
                                struct error *err);

/* Whether it reaches both ends and no worker is stuck; else `err` says why. Any thread; it never waits. */
bool instance_is_ready(struct instance *instance, struct error *err);

/* Has `status` show the warning for this instance, until it is given one of the kind ERROR_NONE. */
void instance_warn(struct instance *instance, const struct error *warning);

/* Whether it has joined the other instances, and whether it has no rows in hand or in sight. Any thread. */
bool instance_has_begun(struct instance *instance);
bool instance_is_idle(struct instance *instance);

/* Finishes what is in flight, hands the partitions back and frees the instance. That takes less than
 * INSTANCE_GRACE_MS unless a server hangs; ending the process then loses nothing. */
void instance_stop(struct instance *instance);
