/* What migrate makes sure of before it touches a table that has rows of its own. Main's thread. */
#pragma once

#include "store/db.h"
#include "store/table/table.h"

/* The id is unique; the table takes each status that would be written; and no row has one that is not mapped.
 * `mapping` is NULL for a classic table. */
MUST_CHECK bool preflight_check(struct db *db, const struct table *table,
                                const struct column_settings *mapping, struct error *err);
