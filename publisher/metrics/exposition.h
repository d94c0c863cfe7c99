/* The metrics, as Prometheus reads them. Any thread. */
#pragma once

#include "metrics/counters.h"

#include <jansson.h>
#include <stdbool.h>

struct readings {
    const struct counters *counters;
    bool ready;
    const json_t *status; /* of ops_status; NULL if the database gave none, and its metrics are left out */
};

/* Free the result with g_free. */
char *metrics_render(const struct readings *readings);
