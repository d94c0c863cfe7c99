/* Finds the lanes whose time has come, and removes those that are done with. On the worker's thread. */
#pragma once

#include "core/scan.h"
#include "store/db.h"

/* Appends up to `limit` struct due_lane, other than those of `blocked` destinations. `names` keeps their
 * text. */
MUST_CHECK bool lanes_find_due(struct db *db, const struct flow *flow, const GPtrArray *blocked, int limit,
                               GArray *due, GStringChunk *names, struct error *err);

/* Makes the delayed rows of the due lanes hot, a batch for each partition at most. */
MUST_CHECK bool lanes_release_delayed(struct db *db, const struct flow *flow, const GArray *due,
                                      struct error *err);

/* Of these struct due_lane, deletes the empty ones, and sets the timers of delayed rows. */
MUST_CHECK bool lanes_tidy(struct db *db, const struct flow *flow, const GArray *lanes, struct error *err);
