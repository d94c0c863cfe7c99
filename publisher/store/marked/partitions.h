/* What the table keeps of a partition between its owners: the watermark and the lanes. On the worker's
 * thread. */
#pragma once

#include "core/flow.h"
#include "store/db.h"

/* Adds a leased partition to the flow, after rebuilding its lanes if other routes made them. */
MUST_CHECK bool partitions_load(struct db *db, struct flow *flow, int number, int64_t token,
                                struct error *err);

/* Stores the watermarks that have moved. */
MUST_CHECK bool partitions_store_watermarks(struct db *db, struct flow *flow, struct error *err);

/* Catches up with changes made by hand, and starts to close the partitions that must be loaded again.
 * With many held streams that takes several calls, and `has_more` says so. */
MUST_CHECK bool partitions_recheck(struct db *db, struct flow *flow, int64_t now_ms, bool *has_more,
                                   struct error *err);
