/* Runs the statements of sql/ops/, whose columns are named as operators see them. On the owner's thread. */
#pragma once

#include "pg/params.h"
#include "pg/result.h"
#include "store/db.h"

#include <jansson.h>

/* The rows as result_json gives them. Parameters may be NULL. */
json_t *rows_query(struct db *db, const char *name, db_params *params, struct error *err);

/* The same, with :ids bound as well to a NULL-terminated list. */
json_t *rows_of_ids(struct db *db, const char *name, db_params *params, const char *const *ids,
                    struct error *err);

/* Passes each row to `take`, as db_stream does. For results too long to be JSON. */
MUST_CHECK bool rows_stream(struct db *db, const char *name, db_params *params,
                            void (*take)(const pg_result *row, void *context), void *context,
                            struct error *err);

/* Puts a failure that the operator's own words caused in plain ones. Returns false. */
bool rows_explain(struct error *err);

/* If the failure was that one of `ids` cannot be an id of this table, says that instead. Returns false. */
bool rows_blame_id(const char *const *ids, struct error *err);

/* The ids without the spaces around them, but for any that an event has with its spaces. NULL on failure. */
GStrv rows_trim_ids(struct db *db, const char *const *ids, struct error *err);
