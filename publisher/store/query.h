/* Runs statements on a connection. Only for store/. Parameters may be NULL. */
#pragma once

#include "pg/connection.h"
#include "store/db.h"

/* Runs sql/<name>.sql, fitted to the outbox table (see layout.h). The result is text; NULL on failure. */
pg_result *db_query(struct db *db, const char *name, db_params *params, struct error *err);

/* The same, for a statement whose result is of no interest. */
MUST_CHECK bool db_execute(struct db *db, const char *name, db_params *params, struct error *err);

/* The same, for a statement that returns one number. */
MUST_CHECK bool db_count(struct db *db, const char *name, db_params *params, int64_t *count,
                         struct error *err);

/* The same, passing each row to `take` as it arrives, as row 0 of a binary result. */
MUST_CHECK bool db_stream(struct db *db, const char *name, db_params *params,
                          void (*take)(const pg_result *row, void *context), void *context,
                          struct error *err);

/* Runs sql/<name>.sql for several tables that share a connection. In it, {each:x} is a list with {x} for each
 * of them. */
pg_result *db_query_all(const GPtrArray *dbs, const char *name, db_params *params, struct error *err);

/* Runs one statement that is given as text; it needs no outbox table. */
pg_result *db_query_text(struct db *db, const char *sql, db_params *params, struct error *err);

/* Sends statements in no transaction of ours, as CREATE INDEX CONCURRENTLY needs. */
MUST_CHECK bool db_script(struct db *db, const char *sql, struct error *err);

/* The same, for a text with the placeholders of sql/README.md. */
MUST_CHECK bool db_run_script(struct db *db, const char *text, struct error *err);

/* The table's layout, for statements that are put together at run time. Valid until the next statement. */
const struct layout *db_layout(struct db *db, struct error *err);
