/* One measurement of `outbox tune`. Only for ops/tune/tune.c. */
#pragma once

#include "ops/tune/plan.h"
#include "store/migrate/scratch.h"

#include <jansson.h>

/* Holds back the signals that stop a run, so that tune_pause finds them. */
void tune_defer_signals(void);

/* Sleeps. False if the run is to stop. */
MUST_CHECK bool tune_pause(int microseconds, struct error *err);

/* Publishes a backlog, and then single events, with `settings`. Returns a TRIAL as ops/tune/tune.h describes
 * it.
 */
json_t *tune_trial(const struct tune_plan *plan, const struct settings *settings, struct scratch *scratch,
                   struct error *err);
