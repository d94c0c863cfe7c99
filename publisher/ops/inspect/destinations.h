/* Shares out an outbox's figures among its destinations. Only for ops/inspect/. Any one thread. */
#pragma once

#include "base/settings.h"

#include <jansson.h>

/* Replaces the members `placed` and `unplaced` of report_status by `destinations` and `waiting`, as
 * ops/inspect/status.h describes them. */
void destinations_add(json_t *status, const struct settings *settings);
