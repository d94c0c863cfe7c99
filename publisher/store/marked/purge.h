/* Deletes finished rows past their retention in small steps, and rescues pending rows that no scan would
 * find. Any number of processes may do so at once. On the connection's thread. */
#pragma once

#include "store/db.h"

enum {
    PURGE_STEP_ROWS = 1000
};

/* Where a walk by creation time goes on. It starts zeroed. */
struct purge_cursor {
    char created_at[64];
};

/* One step through the oldest rows; fewer than PURGE_STEP_ROWS means that it was the last. */
MUST_CHECK bool purge_oldest(struct db *db, int64_t retention_ms, struct purge_cursor *cursor,
                             int64_t *purged, struct error *err);

/* A walk through the table as it is stored, which needs no index and so misses nothing. It starts zeroed. */
struct block_walk {
    int64_t first; /* the blocks of the current step */
    int64_t end;
    int64_t total;
};

/* Moves on to the next step; after the last, where `end` reaches `total`, it starts again. */
MUST_CHECK bool block_walk_step(struct db *db, struct block_walk *walk, struct error *err);

MUST_CHECK bool purge_blocks(struct db *db, const struct block_walk *walk, int64_t retention_ms,
                             bool only_count, int64_t *purged, struct error *err);
MUST_CHECK bool purge_row(struct db *db, const char *ctid, const char *next_ctid, int64_t retention_ms,
                          struct error *err);

/* The audit's next step, from where any instance last left it: it rescues the hidden rows of some blocks,
 * which `walk` then names, and has some entries that do not fit their rows mended. */
MUST_CHECK bool audit_step(struct db *db, struct block_walk *walk, int64_t *rescued, struct error *err);

/* Deletes the batch leases and receipts that are no longer needed. */
MUST_CHECK bool purge_batches(struct db *db, struct error *err);
