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

int versions_by_number(const void *one, const void *other); /* for g_ptr_array_sort */
GPtrArray *versions_cut_into_chunks(const GPtrArray *deliveries, GPtrArray *refused);
GPtrArray *versions_one_for_each_row(const GPtrArray *chunk);

/* Leaves in `rows` those that are not marked yet, or only those that are pending, with their present
 * versions. It notes which were edited. */
MUST_CHECK bool versions_relocate(struct marked *self, GPtrArray *rows, bool only_pending, struct error *err);

/* The parameters of sql/marked/unchanged.sql without the fence's, and all those of sql/marked/writable.sql.
 */
void versions_bind(db_params *params, const GPtrArray *chunk);
void versions_bind_writable(db_params *params, const GPtrArray *chunk, bool locks_first, bool durable);

bool versions_may_try_without_locks(const struct marked *self);
void versions_take_answer(const pg_result *result, void *context);

/* Fills `err` with the fact that a write had no effect, and returns false. */
bool versions_undone(const char *what, struct error *err);
