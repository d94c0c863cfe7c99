/* Pauses and resumes. ops/inspect/status.h has the conventions. */
#pragma once

#include "store/operator/changes.h"

struct pause_change {
    bool pauses;             /* or else it resumes */
    const char *destination; /* NULL for everything; resuming everything ends every pause */
    bool dry_run;
    const char *request_id; /* see ops/change/request.h */
    struct author author;
};

/*   {action, destination, dry_run, changed, message, warning, nearest, ended, pauses, as in request_run}
 * `ended` are the pauses that it ends, and `pauses` those in force afterwards, or in a dry run now; both are
 * as in ops_status. `warning` is for a destination that looks mistyped, and `nearest` may be what was meant.
 */
json_t *ops_pause(struct db *db, const struct settings *settings, const struct pause_change *change,
                  struct error *err);
