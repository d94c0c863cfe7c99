/* How long an event waits after a failed attempt. Pure; any thread. */
#pragma once

#include "base/settings.h"

/* Doubles with each attempt up to max_backoff; `chance`, from 0 to 1, adds or takes up to a tenth. */
int64_t retry_delay_ms(const struct retry_settings *retry, int attempts, double chance);
