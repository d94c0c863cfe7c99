/* What operators read, as the rows of the statements in sql/ops/. On the thread that owns `db`. */
#pragma once

#include "store/db.h"

#include <jansson.h>

/* The row of sql/ops/queues.sql, with the members `pauses`, `instances` and `open_transactions`, as one
 * object. */
json_t *report_status(struct db *db, const struct settings *settings, struct error *err);
json_t *report_pauses(struct db *db, struct error *err);
json_t *report_failures(struct db *db, struct error *err);

/* These have one row, or none if there is no such event. */
json_t *report_content(struct db *db, const char *id, int max_bytes, struct error *err);
json_t *report_whole_error(struct db *db, const char *id, struct error *err);

/* Those of `ids` that no event has. */
json_t *report_unknown_ids(struct db *db, const char *const *ids, struct error *err);
