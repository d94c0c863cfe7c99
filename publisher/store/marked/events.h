/* A worker's writes to the rows that it holds. Each is void for a partition whose lease is gone, and can be
 * repeated after a failure. On the worker's thread. */
#pragma once

#include "core/flow.h"
#include "store/db.h"

struct stamp {
    const char *locked_by;
    int64_t lease_ms;
    const char *transaction; /* the Kafka transaction that is to carry the rows; makes the stamp durable */
    int64_t now_ms;
};

/* Leases the rows, or renews their lease. Only those that it got have `stamped_ms` set to the stamp's time.
 */
MUST_CHECK bool events_stamp(struct db *db, const GPtrArray *rows, const struct stamp *stamp,
                             struct error *err);

/* Marks the flow's delivered rows as processed, or deletes them if nothing is retained.
 * One that was edited meanwhile is sent again instead. */
MUST_CHECK bool events_finish(struct db *db, const struct flow *flow, struct error *err);

/* The same for a rehearsal's one row, without trying again. */
MUST_CHECK bool events_finish_once(struct db *db, const struct flow *flow, struct error *err);

/* Writes the flow's parked and refiled rows, and its lane changes. */
MUST_CHECK bool events_park(struct db *db, const struct flow *flow, struct error *err);

/* Finds rows again that were refiled, so that their leases can be renewed. */
MUST_CHECK bool events_relocate(struct db *db, const struct flow *flow, const GPtrArray *rows,
                                struct error *err);
