/* Runs the statements of sql/ops/, whose columns are named as operators see them. On the owner's thread. */
#pragma once

#include "pg/params.h"
#include "store/db.h"

#include <jansson.h>

/* The rows as result_json gives them. Parameters may be NULL. */
json_t *rows_query(struct db *db, const char *name, db_params *params, struct error *err);

/* The same, with :ids bound as well to a NULL-terminated list. */
json_t *rows_of_ids(struct db *db, const char *name, db_params *params, const char *const *ids,
                    struct error *err);

/* Appends each row's first column, which is text, and a zero byte. For results too long to be JSON. */
MUST_CHECK bool rows_gather(struct db *db, const char *name, db_params *params, GString *values,
                            struct error *err);
