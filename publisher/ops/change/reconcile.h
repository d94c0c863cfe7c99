/* Compares processed rows with what their topics hold. ops/inspect/status.h has the conventions. */
#pragma once

#include "ops/change/change.h"

struct reconciliation {
    struct filter filter;
    bool repair; /* send the missing events again */
    struct author author;
    struct progress progress;
};

/* {checked, present, missing, expired, compacted, unknown, repaired,
 *  findings: [{id, finding, destination, evidence}]}
 * `findings` has the first 100 events of each kind but the present. */
json_t *ops_reconcile(struct db *db, const struct settings *settings, const struct reconciliation *request,
                      struct error *err);
