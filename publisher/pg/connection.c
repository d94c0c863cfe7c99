#include "pg/connection.h"

#include "base/clock.h"
#include "base/embedded.h"
#include "base/log.h"
#include "base/secret.h"
#include "pg/sql_text.h"
#include "pg/wire.h"

#include <string.h>

enum {
    MIN_SERVER_VERSION = 14,
    SHARED_LOGIN_MS = 500,
    EXTRA_PATIENCE_MS = 2000, /* so that a live server ends a slow statement before we leave it behind */
};

static const char begin_sql[] = "BEGIN ISOLATION LEVEL READ COMMITTED";

struct statement {
    char *sql;        /* with numbered parameters; NULL once the server has it */
    GPtrArray *names; /* of those */
};

struct connection {
    const struct database_settings *settings;
    char *application_name;
    bool pins_plans;
    int timeout_ms;
    int lock_ms;           /* 0 unless it is shared */
    int64_t login_ms;      /* it is not tried before then, */
    struct error *refusal; /* as it has failed so */
    bool in_transaction;
    unsigned disconnects;
    struct statement *configuration;

    /* Of the current session. */
    struct wire wire;
    bool pooled; /* the session is shared, so it gets no lasting setting and no named statement */
    bool configured;
    GHashTable *statements; /* name -> struct statement; prepared too, unless pooled */
    GString *forgetting;    /* the DEALLOCATEs that are yet to be sent */
};

struct request {
    const char *sql;
    const char *prepared;   /* its name, or NULL */
    const GPtrArray *names; /* of its parameters; NULL for none */
    db_params *params;
    const struct row_taker *taker;
};

static struct statement *statement_new(const char *sql)
{
    struct statement *statement = g_new(struct statement, 1);

    statement->names = g_ptr_array_new_with_free_func(g_free);
    statement->sql = params_number(sql, statement->names);
    return statement;
}

static void statement_free(void *pointer)
{
    struct statement *statement = pointer;

    g_free(statement->sql);
    g_ptr_array_unref(statement->names);
    g_free(statement);
}

struct connection *connection_new(const struct database_settings *settings, const char *role, bool pins_plans)
{
    struct connection *connection = g_new0(struct connection, 1);

    connection->settings = settings;
    connection->application_name = g_strconcat("outbox ", role, NULL);
    connection->pins_plans = pins_plans;
    connection->configuration = statement_new(embedded_text("sql/session.sql"));
    connection->statements = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, statement_free);
    connection->forgetting = g_string_new(NULL);
    return connection;
}

void connection_close(struct connection *connection)
{
    g_clear_pointer(&connection->wire.server, PQfinish);
    g_hash_table_remove_all(connection->statements);
    g_string_truncate(connection->forgetting, 0);
    connection->configured = false;
    connection->disconnects++;
}

void connection_free(struct connection *connection)
{
    connection_close(connection);
    g_hash_table_destroy(connection->statements);
    statement_free(connection->configuration);
    g_string_free(connection->forgetting, TRUE);
    g_free(connection->refusal);
    g_free(connection->application_name);
    g_free(connection);
}

unsigned connection_disconnects(const struct connection *connection)
{
    return connection->disconnects;
}

bool connection_in_transaction(const struct connection *connection)
{
    return connection->in_transaction;
}

void connection_set_timeout(struct connection *connection, int timeout_ms)
{
    connection->configured &= timeout_ms == connection->timeout_ms;
    connection->timeout_ms = timeout_ms;
    connection->wire.patience_ms = timeout_ms ? timeout_ms + EXTRA_PATIENCE_MS : 0;
}

void connection_share(struct connection *connection, int lock_ms)
{
    connection->lock_ms = lock_ms;
}

void connection_set_last_deadline(int64_t deadline_ms)
{
    wire_set_last_deadline(deadline_ms);
}

static bool send_request(struct connection *connection, const struct request *request, struct error *err)
{
    db_params none = {0};
    db_params params =
        request->names ? params_arrange(request->params ? request->params : &none, request->names) : none;
    int binary = request->taker != NULL;
    int sent = request->prepared
                   ? PQsendQueryPrepared(connection->wire.server, request->prepared, params.count,
                                         params.values, params.lengths, params.formats, binary)
                   : PQsendQueryParams(connection->wire.server, request->sql, params.count, NULL,
                                       params.values, params.lengths, params.formats, binary);

    return sent || wire_lost(&connection->wire, err);
}

static pg_result *exchange(struct connection *connection, const struct request *request, struct error *err)
{
    return send_request(connection, request, err) ? wire_finish(&connection->wire, request->taker, err)
                                                  : NULL;
}

static bool succeeded(pg_result *result)
{
    bool success = result != NULL;

    PQclear(result);
    return success;
}

static bool command(struct connection *connection, const char *sql, struct error *err)
{
    return succeeded(exchange(connection, &(struct request){.sql = sql}, err));
}

static struct request configuration(const struct connection *connection, db_params *params)
{
    bind_bool(params, "is_local", connection->pooled);
    bind_int(params, "timeout_ms", connection->timeout_ms);
    bind_int(params, "lock_ms", connection->lock_ms);
    bind_bool(params, "pins_plans", connection->pins_plans);
    return (struct request){
        .sql = connection->configuration->sql, .names = connection->configuration->names, .params = params};
}

static bool configure(struct connection *connection, struct error *err)
{
    g_auto(db_params) params = {0};
    struct request request = configuration(connection, &params);

    return connection->configured = succeeded(exchange(connection, &request, err));
}

/* One round trip for the statement in a transaction with our settings; the commit waits for no client. */
static pg_result *exchange_pooled(struct connection *connection, const struct request *request,
                                  struct error *err)
{
    enum {
        OURS = 2
    };
    g_auto(db_params) params = {0};
    const struct request steps[] = {
        {.sql = begin_sql}, configuration(connection, &params), *request, {.sql = "COMMIT"}};
    g_autoptr(pg_result) result = NULL;
    bool sent = PQenterPipelineMode(connection->wire.server);
    bool failed = false;

    for (size_t i = 0; sent && i < G_N_ELEMENTS(steps); i++)
        sent = send_request(connection, &steps[i], err);
    if (!sent || !PQpipelineSync(connection->wire.server)) {
        wire_lost(&connection->wire, err);
        return NULL;
    }
    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        g_autoptr(pg_result) step = wire_finish(&connection->wire, steps[i].taker, err);

        if (!step && err->kind == ERROR_UNAVAILABLE)
            return NULL;
        failed |= !step;
        if (i == OURS)
            result = g_steal_pointer(&step);
    }
    if (!wire_end_pipeline(&connection->wire, err))
        return NULL;
    if (!failed)
        return g_steal_pointer(&result);
    connection_rollback(connection);
    return NULL;
}

static void log_notice(void *unused, const pg_result *notice)
{
    (void)unused;
    log_debug("PostgreSQL: %s", PQresultErrorField(notice, PG_DIAG_MESSAGE_PRIMARY));
}

/* Leaves `*password` NULL if there is no command. One runs at a time, as a cloud's tool takes much memory. */
static bool ask_for_password(const struct database_settings *settings, char **password, struct error *err)
{
    static GMutex lock;

    if (!settings->password_command)
        return true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);

    if (!(*password = secret_run_command("database.password_command", settings->password_command, NULL, err)))
        return false;
    return (**password && !strpbrk(*password, "\r\n")) ||
           error_set(err, ERROR_UNAVAILABLE,
                     "database.password_command did not print one line with a password");
}

static bool log_in(struct connection *connection, struct error *err)
{
    g_autofree char *password = NULL;

    if (!ask_for_password(connection->settings, &password, err))
        return false;

    /* The URL overrides what stands before "dbname". */
    const char *const options[][2] = {
        {"connect_timeout", "5"},
        {"keepalives_idle", "10"},
        {"keepalives_interval", "5"},
        {"keepalives_count", "3"},
        {"target_session_attrs", "primary"},
        {"fallback_application_name", connection->application_name},
        {"dbname", connection->settings->url},
        {"password", password},
        {"client_encoding", "UTF8"},
        {NULL, NULL},
    };
    const char *names[G_N_ELEMENTS(options)];
    const char *values[G_N_ELEMENTS(options)];

    for (size_t i = 0; i < G_N_ELEMENTS(options); i++) {
        names[i] = options[i][0];
        values[i] = options[i][1];
    }
    PGconn *server = connection->wire.server = PQconnectdbParams(names, values, 1);
    if (PQstatus(server) != CONNECTION_OK || PQsetnonblocking(server, 1) != 0) {
        wire_lost(&connection->wire, err);
        return error_hint(err, "check database.url%s, and that the server is up and lets this role in",
                          password ? " and database.password_command" : "");
    }
    if (PQserverVersion(server) < MIN_SERVER_VERSION * 10000) {
        error_set(err, ERROR_FAILED, "the server is PostgreSQL %s, and outbox needs %d or later",
                  PQparameterStatus(server, "server_version"), MIN_SERVER_VERSION);
        return error_hint(err, "upgrade the server");
    }
    PQsetNoticeReceiver(server, log_notice, NULL);

    /* A pooler makes up the process id that it gives its client. */
    g_autoptr(pg_result) pid =
        exchange(connection, &(struct request){.sql = "SELECT pg_catalog.pg_backend_pid()"}, err);
    connection->pooled = pid && result_int(pid, 0, 0) != PQbackendPID(server);
    return pid != NULL;
}

static bool log_in_if_due(struct connection *connection, struct error *err)
{
    if (clock_ms() < connection->login_ms) {
        *err = *connection->refusal;
        return false;
    }
    if (log_in(connection, err))
        return true;
    g_free(connection->refusal);
    connection->refusal = g_memdup2(err, sizeof *err);
    connection->login_ms = connection->lock_ms ? clock_ms() + SHARED_LOGIN_MS : 0;
    return false;
}

static bool send_forgetting(struct connection *connection, struct error *err)
{
    if (connection->forgetting->len == 0)
        return true;
    bool sent = PQsendQuery(connection->wire.server, connection->forgetting->str);

    g_string_truncate(connection->forgetting, 0);
    return sent ? succeeded(wire_finish(&connection->wire, NULL, err)) : wire_lost(&connection->wire, err);
}

bool connection_open(struct connection *connection, struct error *err)
{
    err->kind = ERROR_NONE;
    if (connection->in_transaction)
        return connection->wire.server ||
               error_set(err, ERROR_UNAVAILABLE, "PostgreSQL: the connection was lost");
    if ((connection->wire.server || log_in_if_due(connection, err)) && send_forgetting(connection, err) &&
        (connection->pooled || connection->configured || configure(connection, err)))
        return true;
    connection_close(connection);
    return false;
}

/* A connection is also dropped when the server has lost its prepared statements. */
static pg_result *conclude(struct connection *connection, pg_result *result, const struct error *err)
{
    if (!result && (err->kind == ERROR_UNAVAILABLE || PQstatus(connection->wire.server) != CONNECTION_OK ||
                    g_str_has_prefix(err->code, "26")))
        connection_close(connection);
    return result;
}

static pg_result *run(struct connection *connection, const struct request *request, struct error *err)
{
    bool wrap = connection->pooled && !connection->in_transaction;

    return conclude(connection,
                    wrap ? exchange_pooled(connection, request, err) : exchange(connection, request, err),
                    err);
}

/* Waits for the answer to something that was sent outside a pipeline. */
static bool finish(struct connection *connection, bool sent, struct error *err)
{
    sent = sent || wire_lost(&connection->wire, err);
    return succeeded(conclude(connection, sent ? wire_finish(&connection->wire, NULL, err) : NULL, err));
}

pg_result *connection_query(struct connection *connection, const char *sql, db_params *params,
                            struct error *err)
{
    if (!connection_open(connection, err))
        return NULL;
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    g_autofree char *numbered = params ? params_number(sql, names) : g_strdup(sql);

    return run(connection, &(struct request){.sql = numbered, .names = names, .params = params}, err);
}

bool connection_script(struct connection *connection, const char *sql, struct error *err)
{
    return connection_open(connection, err) &&
           finish(connection, PQsendQuery(connection->wire.server, sql), err);
}

bool connection_is_prepared(const struct connection *connection, const char *name)
{
    return g_hash_table_contains(connection->statements, name);
}

bool connection_prepare(struct connection *connection, const char *name, const char *sql, struct error *err)
{
    if (!connection_open(connection, err))
        return false;
    struct statement *statement = statement_new(sql);

    if (!connection->pooled &&
        !finish(connection, PQsendPrepare(connection->wire.server, name, statement->sql, 0, NULL), err)) {
        statement_free(statement);
        return false;
    }
    if (!connection->pooled)
        g_clear_pointer(&statement->sql, g_free);
    g_hash_table_insert(connection->statements, g_strdup(name), statement);
    return true;
}

void connection_forget(struct connection *connection, const char *prefix)
{
    GHashTableIter iterator;

    g_hash_table_iter_init(&iterator, connection->statements);
    for (void *name; g_hash_table_iter_next(&iterator, &name, NULL);) {
        if (!g_str_has_prefix(name, prefix))
            continue;
        g_autofree char *quoted = sql_identifier(name);

        if (!connection->pooled)
            g_string_append_printf(connection->forgetting, "DEALLOCATE %s;", quoted);
        g_hash_table_iter_remove(&iterator);
    }
}

pg_result *connection_run(struct connection *connection, const char *name, db_params *params,
                          const struct row_taker *taker, struct error *err)
{
    const struct statement *statement = g_hash_table_lookup(connection->statements, name);

    g_assert(statement);
    if (!connection_open(connection, err))
        return NULL;
    return run(
        connection,
        &(struct request){statement->sql, connection->pooled ? NULL : name, statement->names, params, taker},
        err);
}

bool connection_begin(struct connection *connection, struct error *err)
{
    if (!connection_open(connection, err))
        return false;
    connection->in_transaction =
        command(connection, begin_sql, err) && (!connection->pooled || configure(connection, err));
    if (!connection->in_transaction)
        connection_close(connection);
    return connection->in_transaction;
}

bool connection_commit(struct connection *connection, struct error *err)
{
    bool committed = succeeded(connection_query(connection, "COMMIT", NULL, err));

    connection->in_transaction = false;
    return committed;
}

void connection_rollback(struct connection *connection)
{
    struct error ignored = {0};

    connection->in_transaction = false;
    if (connection->wire.server && !command(connection, "ROLLBACK", &ignored))
        connection_close(connection);
}

bool connection_accept_any_bytes(struct connection *connection, struct error *err)
{
    if (!connection_open(connection, err))
        return false;
    return g_strcmp0(PQparameterStatus(connection->wire.server, "server_encoding"), "SQL_ASCII") != 0 ||
           succeeded(connection_query(connection, "SET client_encoding = 'SQL_ASCII'", NULL, err));
}
