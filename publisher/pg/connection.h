/* A connection to PostgreSQL that connects when needed, has deadlines, and behaves alike whatever the
 * server's defaults and behind a transaction pooler. One thread owns each. A NULL result is a failure. */
#pragma once

#include "base/settings.h"
#include "pg/params.h"
#include "pg/result.h"

struct connection;

/* `settings` is not copied. `role` ends the application_name. sql/session.sql says what `pins_plans` does. */
struct connection *connection_new(const struct database_settings *settings, const char *role,
                                  bool pins_plans);
void connection_free(struct connection *connection);

/* Every statement opens the connection if need be. A failure may close it, which forgets what was prepared.
 */
MUST_CHECK bool connection_open(struct connection *connection, struct error *err);
void connection_close(struct connection *connection);
unsigned connection_disconnects(const struct connection *connection);

/* How long a statement may take from now on; 0, as at first, is no limit. Not inside a transaction. */
void connection_set_timeout(struct connection *connection, int timeout_ms);

/* For a connection that serves several outboxes, so that none holds up the others: a statement waits only so
 * long for a lock, and a login that has failed is not tried again at once. Before its first use. */
void connection_share(struct connection *connection, int lock_ms);

/* Every connection of the process stops waiting for its server at this time. Any thread. */
void connection_set_last_deadline(int64_t deadline_ms);

/* A SQL_ASCII database fails a statement whose result is not UTF-8. After this it sends the bytes as they
 * are. */
MUST_CHECK bool connection_accept_any_bytes(struct connection *connection, struct error *err);

/* Runs one statement. With NULL parameters, it is sent exactly as it is written. */
pg_result *connection_query(struct connection *connection, const char *sql, db_params *params,
                            struct error *err);

/* Sends statements in no transaction of ours, as CREATE INDEX CONCURRENTLY needs. */
MUST_CHECK bool connection_script(struct connection *connection, const char *sql, struct error *err);

bool connection_is_prepared(const struct connection *connection, const char *name);
MUST_CHECK bool connection_prepare(struct connection *connection, const char *name, const char *sql,
                                   struct error *err);

/* Forgets the prepared statements whose names begin so. The server learns of it before the next statement
 * outside a transaction. */
void connection_forget(struct connection *connection, const char *prefix);

/* Runs a prepared statement. `params` and `taker` may be NULL. */
pg_result *connection_run(struct connection *connection, const char *name, db_params *params,
                          const struct row_taker *taker, struct error *err);

/* A statement outside these is a transaction of its own. After a failure inside, roll back. */
MUST_CHECK bool connection_begin(struct connection *connection, struct error *err);
MUST_CHECK bool connection_commit(struct connection *connection, struct error *err);
void connection_rollback(struct connection *connection);
bool connection_in_transaction(const struct connection *connection);
