/* The metrics, as Prometheus reads them. Any thread. */
#pragma once

#include "metrics/counters.h"

#include <jansson.h>
#include <stdbool.h>

/* `status` is that of ops_status; if it is NULL, its metrics are left out. Free the result with g_free. */
char *metrics_render(const struct counters *counters, bool ready, const json_t *status);
