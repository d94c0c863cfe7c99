/* What leases and marks share: both find a row by the version in which it was last seen. Only for
 * store/marked/. */
#pragma once

#include "store/marked/parts.h"

enum {
    ORDINAL_SIZE = 4
};

/* What a statement has said of a chunk's rows. */
struct answer {
    const GPtrArray *chunk;
    bool *is_named; /* for each row */
    guint versions; /* how many it has given a new version */
};

GPtrArray *versions_cut_into_chunks(const GPtrArray *deliveries, GPtrArray *refused);

/* The parameters of sql/marked/unchanged.sql without the fence's, and all those of sql/marked/writable.sql.
 */
void versions_bind(db_params *params, const GPtrArray *chunk);
void versions_bind_writable(db_params *params, const GPtrArray *chunk, bool locks_first, bool durable);

bool versions_may_try_without_locks(const struct marked *self);
void versions_take_answer(const pg_result *result, void *context);

/* Fills `err` with the fact that a write had no effect, and returns false. */
bool versions_undone(const char *what, struct error *err);
