/* Makes operators' changes, and keeps the record of them. On the thread that owns `db`. */
#pragma once

#include "pg/params.h"
#include "store/db.h"

#include <jansson.h>

struct author {
    const char *name;
    const char *reason; /* may be NULL */
};

/* One command's or request's part of the record. Of two with one id, only one can add to it: the other's
 * first change fails as a whole, and changes_lost_race then says so. */
struct change_record {
    const char *id; /* a UUID */
    struct author author;
    bool dry_run; /* nothing is changed or recorded */
    int64_t rows; /* so far */
};

enum effect {
    EFFECT_NONE, /* the rows are only read */
    EFFECT_RESEND,
    EFFECT_CANCEL,
    EFFECT_ERASE,
};

struct event_change {
    const char *action; /* as the record names it */
    enum effect effect;
    int statuses;           /* those that it may change */
    const char *branch;     /* of an event that has several destinations, only this one is changed; or NULL */
    bool only_dead_letters; /* and only if it went to a dead-letter topic */
};

/* The parameters of sql/ops/obstacle.sql, for the statements of this folder. `plans` may be NULL. */
void changes_bind(db_params *params, const struct event_change *change, const char *plans);

/* Changes the events in one transaction, and returns the rows of sql/ops/outcomes.sql. */
json_t *changes_apply(struct db *db, const struct settings *settings, struct change_record *record,
                      const struct event_change *change, const char *const *ids, struct error *err);

/* Pauses or resumes a destination, or with NULL all. It returns a row for each pause that began or ended. */
json_t *changes_pause(struct db *db, struct change_record *record, bool pause, const char *destination,
                      struct error *err);

MUST_CHECK bool changes_record_copies(struct db *db, struct change_record *record, const char *destination,
                                      const char *const *ids, struct error *err);

/* Of a configuration's routes, as relay/route.h makes them. */
struct fingerprints {
    int64_t routes, full_routes;
    bool knows_urls; /* or else the second is of no use */
};

MUST_CHECK bool changes_routes_differ(struct db *db, const struct fingerprints *ours, bool *differ,
                                      struct error *err);

/* The rows of sql/ops/recent_kinds.sql. It gives up soon on a table that is locked. */
json_t *changes_recent_kinds(struct db *db, struct error *err);

MUST_CHECK bool changes_keep_answer(struct db *db, const struct change_record *record, const json_t *answer,
                                    struct error *err);
bool changes_lost_race(const struct change_record *record, const struct error *err);

/* The row of sql/ops/change_answer.sql, or JSON null if nothing is recorded under that id. */
json_t *changes_find(struct db *db, const struct change_record *record, struct error *err);

/* The latest changes, newest first: of one event, or with a NULL id of all, pauses too.
 *   [{time, action, by, reason, id, destination, branch, old_status, old_attempts, old_error, old_partition,
 *     old_offset, change}] */
json_t *changes_read(struct db *db, const char *id, int limit, struct error *err);

/* The rows of sql/ops/change_lines.sql and sql/ops/change_rows.sql. */
json_t *changes_read_lines(struct db *db, int64_t before, int limit, struct error *err);
json_t *changes_read_rows(struct db *db, int64_t number, int64_t after, int limit, struct error *err);
