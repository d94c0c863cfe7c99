/* Watches the table and raises the alarms, on a thread and a connection of its own. Its creator owns it. */
#pragma once

#include "base/settings.h"
#include "metrics/counters.h"

struct alarms;

struct alarms *alarms_start(const struct settings *settings, const struct counters *counters);

/* Returns at once. No further call of the webhook begins, so that one in progress ends while the rest of the
 * process stops. */
void alarms_wind_down(struct alarms *alarms);
void alarms_stop(struct alarms *alarms);
