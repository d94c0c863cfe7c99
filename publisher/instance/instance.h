/* One publishing instance: a crew of threads for each database, and a watch on Kafka. Its creator owns it. */
#pragma once

#include "instance/outbox.h"

enum {
    INSTANCE_GRACE_MS = 9000
};

struct instance;

/* `databases` is as config_databases gives it. It fails only for a fault of the configuration; a server that
 * is away is waited for. */
struct instance *instance_start(const GPtrArray *databases, struct ledger *ledger, struct error *err);

/* References to its outboxes, to be dropped before it stops. `doubt` says why there may be others, or is of
 * the kind ERROR_NONE. Any thread. */
GPtrArray *instance_list(struct instance *instance, struct error *doubt);

/* Whether there are outboxes, and every one is ready; else `err` says which is not, and why. If there is a
 * set `ready`, it gets the names of those that are. Any thread; it never waits. */
bool instance_is_ready(struct instance *instance, GHashTable *ready, struct error *err);

/* Has `status` show the warning for this instance, until it is given one of the kind ERROR_NONE. */
void instance_warn(struct instance *instance, const struct error *warning);

/* Has it look for free partitions now, as another instance has just left. */
void instance_hurry(struct instance *instance);

/* Finishes what is in flight, hands the partitions back and frees the instance. That takes less than
 * INSTANCE_GRACE_MS unless a server hangs; ending the process then loses nothing. */
void instance_stop(struct instance *instance);
