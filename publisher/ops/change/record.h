/* Reads the record of changes, a page at a time. ops/inspect/status.h has the conventions. `after` is the
 * `next` of the page before, or NULL; `next` is null on the last. */
#pragma once

#include "store/operator/changes.h"

/* A line for each command or request, newest first. It is the first of its `count` rows.
 *   {lines: [{as in changes_read, count}], next} */
json_t *ops_changes(struct db *db, const char *after, int limit, struct error *err);

/* The rows of the line whose `change` that is, in the order in which they were made; or JSON null.
 *   {changes: [as in changes_read], next} */
json_t *ops_changed(struct db *db, const char *change, const char *after, int limit, struct error *err);
