/* Compares processed rows with what their topics hold. ops/inspect/status.h has the conventions. */
#pragma once

#include "ops/change/change.h"

struct reconciliation {
    struct filter filter;
    bool repair; /* send the missing events again */
    struct author author;
    struct progress progress;
};

/* {checked, present, missing, expired, compacted, unknown, dropped, dead_lettered, repaired,
 *  findings: [{id, finding, destination, evidence}]}
 * An event counts once for each of its destinations. A dead letter is sought in its topic, and also counts by
 * what is found there. `findings` has the first 100 of each kind but the present and the dropped. */
json_t *ops_reconcile(struct db *db, const struct settings *settings, const struct reconciliation *request,
                      struct error *err);
