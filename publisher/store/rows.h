/* Runs the statements of sql/ops/, whose columns are named as operators see them. On the owner's thread. */
#pragma once

#include "pg/params.h"
#include "store/db.h"

#include <jansson.h>

/* An array with an object for each row. Numbers and booleans keep their type, a timestamptz becomes RFC 3339,
 * and a json column is parsed, so a payload must be cast to text. Parameters may be NULL. */
json_t *rows_query(struct db *db, const char *name, db_params *params, struct error *err);

/* Appends each row's first column, which is text, and a zero byte. For results too long to be JSON. */
MUST_CHECK bool rows_gather(struct db *db, const char *name, db_params *params, GString *values,
                            struct error *err);
