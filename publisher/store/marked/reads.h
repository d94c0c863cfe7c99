/* Fetches the rows of a worker's read. On the worker's thread. */
#pragma once

#include "core/scan.h"
#include "store/db.h"

/* Runs the read's scans, and appends what they find to its rows. */
MUST_CHECK bool reads_run(struct db *db, struct read *read, int64_t max_event_bytes, struct error *err);
