/* How fast each destination of an outbox is served, for the heartbeat. On the keeper's thread. */
#pragma once

#include "metrics/counters.h"

/* It starts zeroed. */
struct rates {
    GHashTable *counted; /* struct destination_counters -> how many it had published at the last look */
    int64_t looked_ms;
};

void rates_clear(struct rates *rates);

/* Events a second since the last call, as a JSON object by destination; NULL if there were none. Those that
 * have no counters of their own are under "". Free it with g_free. */
char *rates_measure(struct rates *rates, struct ledger *ledger, const struct counters *counters,
                    int64_t now_ms);
