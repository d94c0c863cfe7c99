/* Raises the alarms of one database's outboxes, on a thread of its own. Its creator owns it. */
#pragma once

#include "metrics/counters.h"
#include "ops/pool.h"

struct alarms;

struct alarms *alarms_start(struct pool *pool, struct ledger *ledger);

/* Returns at once. No further call of the webhook begins, so that one in progress ends while the rest of the
 * process stops. */
void alarms_wind_down(struct alarms *alarms);
void alarms_stop(struct alarms *alarms);
