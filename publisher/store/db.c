#include "store/query.h"

#include "base/embedded.h"
#include "pg/wire.h"
#include "store/table/layout.h"

#include <stdlib.h>

enum {
    DEFAULT_TIMEOUT_MS = 8000,
    MIN_SERVER_VERSION = 14,
    EXTRA_PATIENCE_MS = 2000, /* so that a live server ends a slow statement before we leave it behind */
};

static const char begin_sql[] = "BEGIN ISOLATION LEVEL READ COMMITTED";

/* Rises when some connection finds that the table has changed under its layout. */
static _Atomic unsigned layout_changes;

struct db {
    const struct database_settings *settings;
    char *application_name;
    enum db_plans plans;
    int timeout_ms;
    bool in_transaction;

    /* Of the current connection. */
    struct wire wire;
    bool pooled; /* the session is shared, so it gets no lasting setting and no named statement */
    bool configured;
    struct layout *layout;
    unsigned layout_changes; /* as of its loading */
    GHashTable *statements;  /* name -> struct statement; prepared too, unless pooled */
};

struct statement {
    char *sql;
    GPtrArray *names; /* of its parameters */
};

static void statement_free(void *pointer)
{
    struct statement *statement = pointer;

    g_free(statement->sql);
    g_ptr_array_unref(statement->names);
    g_free(statement);
}

struct request {
    const char *sql;
    const char *prepared; /* its name, or NULL */
    db_params *params;
    const struct row_taker *taker;
};

struct db *db_new(const struct database_settings *settings, const char *role, enum db_plans plans)
{
    struct db *db = g_new0(struct db, 1);

    db->settings = settings;
    db->application_name = g_strconcat("outbox ", role, NULL);
    db->plans = plans;
    db->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, statement_free);
    db_set_timeout(db, DEFAULT_TIMEOUT_MS);
    return db;
}

static void disconnect(struct db *db)
{
    g_clear_pointer(&db->wire.connection, PQfinish);
    g_clear_pointer(&db->layout, layout_free);
    g_hash_table_remove_all(db->statements);
    db->configured = false;
}

void db_free(struct db *db)
{
    if (!db)
        return;
    disconnect(db);
    g_hash_table_destroy(db->statements);
    g_free(db->application_name);
    g_free(db);
}

const struct database_settings *db_settings(const struct db *db)
{
    return db->settings;
}

void db_set_timeout(struct db *db, int timeout_ms)
{
    db->configured &= timeout_ms == db->timeout_ms;
    db->timeout_ms = timeout_ms;
    db->wire.patience_ms = timeout_ms ? timeout_ms + EXTRA_PATIENCE_MS : 0;
}

void db_set_last_deadline(int64_t deadline_ms)
{
    wire_set_last_deadline(deadline_ms);
}

static bool send_request(struct db *db, const struct request *request, struct error *err)
{
    db_params none = {0};
    db_params *params = request->params ? request->params : &none;
    PGconn *connection = db->wire.connection;
    int binary = request->taker != NULL;

    params_seal(params);
    int sent = request->prepared
                   ? PQsendQueryPrepared(connection, request->prepared, params->count, params->values,
                                         params->lengths, params->formats, binary)
                   : PQsendQueryParams(connection, request->sql, params->count, NULL, params->values,
                                       params->lengths, params->formats, binary);
    return sent || wire_lost(&db->wire, err);
}

static PGresult *exchange(struct db *db, const struct request *request, struct error *err)
{
    return send_request(db, request, err) ? wire_finish(&db->wire, request->taker, err) : NULL;
}

static bool succeeded(PGresult *result)
{
    bool success = result != NULL;

    PQclear(result);
    return success;
}

static bool command(struct db *db, const char *sql, struct error *err)
{
    return succeeded(exchange(db, &(struct request){.sql = sql}, err));
}

static struct request configuration(const struct db *db, db_params *params)
{
    params_bool(params, db->pooled);
    params_int(params, db->timeout_ms);
    params_bool(params, db->plans == DB_PLANS_INDEXED);
    return (struct request){.sql = embedded_text("sql/session.sql"), .params = params};
}

static bool configure(struct db *db, struct error *err)
{
    g_auto(db_params) params = {0};
    struct request request = configuration(db, &params);

    return db->configured = succeeded(exchange(db, &request, err));
}

/* One round trip for the statement in a transaction with our settings; the commit waits for no client. */
static PGresult *exchange_pooled(struct db *db, const struct request *request, struct error *err)
{
    enum {
        OURS = 2
    };
    g_auto(db_params) params = {0};
    const struct request steps[] = {
        {.sql = begin_sql}, configuration(db, &params), *request, {.sql = "COMMIT"}};
    g_autoptr(PGresult) result = NULL;
    bool sent = PQenterPipelineMode(db->wire.connection);
    bool failed = false;

    for (size_t i = 0; sent && i < G_N_ELEMENTS(steps); i++)
        sent = send_request(db, &steps[i], err);
    if (!sent || !PQpipelineSync(db->wire.connection)) {
        wire_lost(&db->wire, err);
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autoptr(PGresult) step = wire_finish(&db->wire, steps[i].taker, err);

        if (!step && err->kind == ERROR_UNAVAILABLE)
            return NULL;
        failed |= !step;
        if (i == OURS)
            result = g_steal_pointer(&step);
    }
    if (!wire_end_pipeline(&db->wire, err))
        return NULL;
    if (!failed)
        return g_steal_pointer(&result);
    db_rollback(db);
    return NULL;
}

static void log_notice(void *unused, const PGresult *notice)
{
    (void)unused;
    log_debug("PostgreSQL: %s", PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
}

static bool open_connection(struct db *db, struct error *err)
{
    /* The URL overrides what stands before "dbname". */
    const char *const options[][2] = {
        {"connect_timeout", "5"},
        {"keepalives_idle", "10"},
        {"keepalives_interval", "5"},
        {"keepalives_count", "3"},
        {"target_session_attrs", "primary"},
        {"fallback_application_name", db->application_name},
        {"dbname", db->settings->url},
        {"client_encoding", "UTF8"},
        {NULL, NULL},
    };
    const char *names[G_N_ELEMENTS(options)];
    const char *values[G_N_ELEMENTS(options)];

    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        names[i] = options[i][0];
        values[i] = options[i][1];
    }
    PGconn *connection = db->wire.connection = PQconnectdbParams(names, values, 1);
    if (PQstatus(connection) != CONNECTION_OK || PQsetnonblocking(connection, 1) != 0) {
        wire_lost(&db->wire, err);
        return error_hint(err, "check database.url, and that the server is up and lets this role in");
    }
    if (PQserverVersion(connection) < MIN_SERVER_VERSION * 10000) {
        error_set(err, ERROR_FAILED, "the server is PostgreSQL %s, and outbox needs %d or later",
                  PQparameterStatus(connection, "server_version"), MIN_SERVER_VERSION);
        return error_hint(err, "upgrade the server");
    }
    PQsetNoticeReceiver(connection, log_notice, NULL);

    /* A pooler makes up the process id that it gives its client. */
    g_autoptr(PGresult) pid =
        exchange(db, &(struct request){.sql = "SELECT pg_catalog.pg_backend_pid()"}, err);
    db->pooled = pid && result_int(pid, 0, 0) != PQbackendPID(connection);
    return pid != NULL;
}

static bool get_ready(struct db *db, struct error *err)
{
    err->kind = ERROR_NONE;
    if (db->in_transaction)
        return db->wire.connection ||
               error_set(err, ERROR_UNAVAILABLE, "PostgreSQL: the connection was lost");
    if ((db->wire.connection || open_connection(db, err)) &&
        (db->pooled || db->configured || configure(db, err)))
        return true;
    disconnect(db);
    return false;
}

/* A connection is also dropped when the table is no longer as its layout and prepared statements say. */
static PGresult *conclude(struct db *db, PGresult *result, const struct error *err)
{
    if (!result && (err->kind == ERROR_UNAVAILABLE || PQstatus(db->wire.connection) != CONNECTION_OK ||
                    g_str_has_prefix(err->code, "42") || g_str_has_prefix(err->code, "0A") ||
                    g_str_has_prefix(err->code, "26")))
        disconnect(db);
    return result;
}

static PGresult *run(struct db *db, const struct request *request, struct error *err)
{
    bool wrap = db->pooled && !db->in_transaction;

    return conclude(db, wrap ? exchange_pooled(db, request, err) : exchange(db, request, err), err);
}

PGresult *db_query_text(struct db *db, const char *sql, db_params *params, struct error *err)
{
    return get_ready(db, err) ? run(db, &(struct request){.sql = sql, .params = params}, err) : NULL;
}

bool db_script(struct db *db, const char *sql, struct error *err)
{
    if (!get_ready(db, err))
        return false;
    bool sent = PQsendQuery(db->wire.connection, sql) || wire_lost(&db->wire, err);
    return succeeded(conclude(db, sent ? wire_finish(&db->wire, NULL, err) : NULL, err));
}

const struct layout *db_layout(struct db *db, struct error *err)
{
    if (db->layout && db->layout_changes != layout_changes && !db->in_transaction)
        disconnect(db);
    if (!db->layout) {
        db->layout_changes = layout_changes;
        db->layout = layout_load(db, err);
    }
    return db->layout && get_ready(db, err) ? db->layout : NULL;
}

bool db_renew_layout(struct db *db, struct error *err)
{
    if (!db->layout)
        return db_layout(db, err) != NULL;
    struct layout *fresh = layout_load(db, err);

    if (!fresh)
        return false;
    if (db->layout && !layout_equal(db->layout, fresh))
        layout_changes++;
    layout_free(fresh);
    return true;
}

static const struct statement *prepare(struct db *db, const char *name, struct error *err)
{
    struct statement *statement = g_hash_table_lookup(db->statements, name);

    if (statement)
        return statement;
    g_autofree char *path = g_strconcat("sql/", name, ".sql", NULL);
    g_assert(embedded_text(path));
    g_autofree char *sql = layout_expand(db->layout, embedded_text(path));

    statement = g_new(struct statement, 1);
    statement->names = g_ptr_array_new_with_free_func(g_free);
    statement->sql = params_number(sql, statement->names);
    if (!db->pooled) {
        bool sent =
            PQsendPrepare(db->wire.connection, name, statement->sql, 0, NULL) || wire_lost(&db->wire, err);

        if (!succeeded(conclude(db, sent ? wire_finish(&db->wire, NULL, err) : NULL, err))) {
            statement_free(statement);
            return NULL;
        }
    }
    g_hash_table_insert(db->statements, g_strdup(name), statement);
    return statement;
}

static PGresult *run_named(struct db *db, const char *name, db_params *params, const struct row_taker *taker,
                           struct error *err)
{
    const struct statement *statement = db_layout(db, err) ? prepare(db, name, err) : NULL;
    db_params arranged;

    if (!statement)
        return NULL;
    if (statement->names->len > 0) {
        arranged = params_arrange(params, statement->names);
        params = &arranged;
    }
    return run(db, &(struct request){statement->sql, db->pooled ? NULL : name, params, taker}, err);
}

PGresult *db_query(struct db *db, const char *name, db_params *params, struct error *err)
{
    return run_named(db, name, params, NULL, err);
}

bool db_execute(struct db *db, const char *name, db_params *params, struct error *err)
{
    return succeeded(run_named(db, name, params, NULL, err));
}

bool db_stream(struct db *db, const char *name, db_params *params,
               void (*take)(const PGresult *row, void *context), void *context, struct error *err)
{
    return succeeded(run_named(db, name, params, &(struct row_taker){take, context}, err));
}

bool db_begin(struct db *db, struct error *err)
{
    if (!get_ready(db, err))
        return false;
    db->in_transaction = command(db, begin_sql, err) && (!db->pooled || configure(db, err));
    if (!db->in_transaction)
        disconnect(db);
    return db->in_transaction;
}

bool db_commit(struct db *db, struct error *err)
{
    bool committed = succeeded(db_query_text(db, "COMMIT", NULL, err));

    db->in_transaction = false;
    return committed;
}

void db_rollback(struct db *db)
{
    struct error ignored = {0};

    db->in_transaction = false;
    if (db->wire.connection && !command(db, "ROLLBACK", &ignored))
        disconnect(db);
}
