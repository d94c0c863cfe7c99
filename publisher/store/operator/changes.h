/* Makes operators' changes, and keeps the record of them. On the thread that owns `db`. */
#pragma once

#include "store/db.h"

#include <jansson.h>

struct author {
    const char *name;
    const char *reason; /* may be NULL */
};

struct event_change {
    const char *action; /* as the record names it */
    bool cancels;       /* or else it makes the events pending */
    int statuses;       /* those that it may change */
    bool dry_run;
    struct author author;
};

/* Changes the events in one transaction, and returns the rows of sql/ops/outcomes.sql. */
json_t *changes_apply(struct db *db, const struct event_change *change, const char *const *ids,
                      struct error *err);

/* Pauses or resumes a destination, or with NULL all. It returns a row for each pause that began or ended. */
json_t *changes_pause(struct db *db, bool pause, const char *destination, const struct author *author,
                      struct error *err);

/* The latest changes, newest first: of one event, or with a NULL id of all, pauses too.
 *   [{time, action, by, reason, id, destination, old_status, old_attempts, old_error, old_partition,
 *     old_offset}] */
json_t *changes_read(struct db *db, const char *id, int limit, struct error *err);
