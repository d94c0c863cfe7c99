/* The metrics, as Prometheus reads them. Any thread. */
#pragma once

#include "metrics/counters.h"

#include <jansson.h>
#include <stdbool.h>

/* `figures` has a report of ops_figures for each outbox, as in ops/several.h. `ready` is the set of the names
 * of those that are ready, or NULL for all. Free the result with g_free. */
char *metrics_render(struct ledger *ledger, const json_t *figures, GHashTable *ready, bool has_labels);
