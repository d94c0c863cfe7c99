/* Says what is stuck, since when, why, and what to do. Only for ops/inspect/. Any one thread. */
#pragma once

#include "base/settings.h"

#include <jansson.h>

/* The `causes` of ops/inspect/status.h, from the other members of that status. */
json_t *causes_find(const json_t *status, const struct settings *settings);
