/* What migrate makes sure of before it touches a table that has rows of its own. Main's thread. */
#pragma once

#include "store/table.h"

/* The id is unique; the table takes each status that would be written; and no row has one that is not mapped.
 */
MUST_CHECK bool preflight_check(struct db *db, const struct table *table, struct error *err);
