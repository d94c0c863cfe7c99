/* A connection of pg/connection.h, with the layout of the outbox table that the settings name. One thread
 * owns each. store/query.h runs statements on it. */
#pragma once

#include "base/settings.h"

struct db;

enum {
    DB_TIMEOUT_MS = 8000
};

enum db_plans {
    DB_PLANS_FREE,
    DB_PLANS_INDEXED, /* only nested loops over indexes, planned once, whatever the statistics say */
};

/* Connects on first use. `role` ends the application_name that pg_stat_activity shows. */
struct db *db_new(const struct database_settings *settings, const char *role, enum db_plans plans);
void db_free(struct db *db);

/* For another table of the host's database, on the host's connection. Free it before the host. */
struct db *db_beside(struct db *host, const struct database_settings *settings);

const struct database_settings *db_settings(const struct db *db);

/* For store/table/, which works without a layout. NULL gives NULL. */
struct connection *db_connection(const struct db *db);

/* How long a statement may take from now on: DB_TIMEOUT_MS unless set; 0 is no limit. Not inside a
 * transaction. */
void db_set_timeout(struct db *db, int timeout_ms);

/* The next statement connects anew. */
void db_close(struct db *db);

/* Every connection of the process stops waiting for its server at this time. Any thread. */
void db_set_last_deadline(int64_t deadline_ms);

/* A statement outside these is a transaction of its own. After a failure inside, call db_rollback. */
MUST_CHECK bool db_begin(struct db *db, struct error *err);
MUST_CHECK bool db_commit(struct db *db, struct error *err);
void db_rollback(struct db *db);

MUST_CHECK bool db_is_append_only(struct db *db, bool *is_append_only, struct error *err);

/* Fails, with the remedy, unless the table still fits the settings. If it fits them in another way than
 * before, every connection of the process fits its statements for it anew. */
MUST_CHECK bool db_renew_layout(struct db *db, struct error *err);
