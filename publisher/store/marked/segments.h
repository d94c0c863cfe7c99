/* Retention on an append-only table: turns inserts to an empty segment from time to time, and empties the
 * segments whose events have expired. Any number of processes may do so at once. On the connection's thread.
 */
#pragma once

#include "store/db.h"

struct segments_plan {
    int64_t retention_ms;
    bool is_eager; /* it frees a segment for its first expired event, and does not wait for the others to
                      expire too */
    bool only_counts;
    const _Atomic bool *is_cancelled; /* may be NULL */
};

/* Adds the events that have gone to `purged`. It does nothing on a marked table. */
MUST_CHECK bool segments_purge(struct db *db, const struct segments_plan *plan, int64_t *purged,
                               struct error *err);
