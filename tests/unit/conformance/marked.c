/* The application of the sources in PostgreSQL. tests/system/test_conformance.py gives it a migrated
 * database, with two partitions, in TEST_DATABASE_URL, and says in TEST_TABLE_KIND how that is worked. */
#include "application.h"

#include "store/marked/source.h"
#include "store/query.h"

#include <libpq-fe.h>

static struct db *db;
static const char *marked_table; /* the one whose rows can be edited */
static struct {
    PGconn *connection;
    int64_t transaction;
} sessions[3]; /* the first commits at once */

static PGconn *connection_of(int64_t transaction)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sessions); i++)
        if (sessions[i].transaction == transaction)
            return sessions[i].connection;
    g_assert_not_reached();
}

/* Returns the first value of the last statement, or 0. */
G_GNUC_PRINTF(2, 3) static int64_t run(int64_t transaction, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *sql = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    PGresult *result = PQexec(connection_of(transaction), sql);

    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
        g_error("%s: %s", sql, PQerrorMessage(connection_of(transaction)));
    int64_t value = PQntuples(result) > 0 ? g_ascii_strtoll(PQgetvalue(result, 0, 0), NULL, 10) : 0;

    PQclear(result);
    return value;
}

struct source *application_open(struct settings *settings)
{
    settings->database =
        (struct database_settings){.url = (char *)g_getenv("TEST_DATABASE_URL"), .table = "outbox_messages"};
    g_assert(settings->database.url);
    for (size_t i = 0; i < G_N_ELEMENTS(sessions); i++) {
        sessions[i].connection = PQconnectdb(settings->database.url);
        sessions[i].transaction = i > 0 ? -1 : 0;
    }
    settings->publisher.stamp_rows = g_str_equal(g_getenv("TEST_TABLE_KIND"), "stamped");
    marked_table =
        g_str_equal(g_getenv("TEST_TABLE_KIND"), "append-only") ? "outbox_messages_aside" : "outbox_messages";
    run(0, "DELETE FROM %s", marked_table);
    run(0,
        "DELETE FROM outbox_messages; DELETE FROM outbox_messages_lanes; DELETE FROM outbox_messages_pauses;"
        "UPDATE outbox_messages_partitions SET watermark = 0, gaps = '{}', routes = NULL");
    db = db_new(&settings->database, "conformance", DB_PLANS_INDEXED);
    return marked_source_open(db, settings);
}

void application_close(void)
{
    for (size_t i = 0; i < G_N_ELEMENTS(sessions); i++)
        PQfinish(sessions[i].connection);
    db_free(db);
}

int64_t application_begin(void)
{
    return sessions[sessions[1].transaction < 0 ? 1 : 2].transaction =
               run(-1, "BEGIN; SELECT txid_current()");
}

void application_end(int64_t transaction, bool commits)
{
    run(transaction, "%s", commits ? "COMMIT" : "ROLLBACK");
    sessions[sessions[1].transaction == transaction ? 1 : 2].transaction = -1;
}

int64_t application_insert(int64_t transaction, int partition, int key, int delay_ms)
{
    return run(
        transaction,
        "INSERT INTO outbox_messages (event_type, payload, message_key, deliver_at) "
        "SELECT 'a', '0', k::text, now() + nullif(%d, 0) * interval '1 ms' FROM generate_series(1, 100) k "
        "WHERE hashtext(k::text) & 1 = %d OFFSET %d LIMIT 1 RETURNING outbox_seq",
        delay_ms, partition, key);
}

/* As a command does before it changes an event of an append-only table. */
static void set_aside(int64_t number)
{
    g_auto(db_params) params = {0};
    struct error err;

    array_add_int(bind_int_array(&params, "numbers"), number);
    bind_int_array(&params, "tokens");
    bind_bool(&params, "durable", false);
    if (g_str_has_suffix(marked_table, "_aside") && !db_execute(db, "append_only/set_aside", &params, &err))
        g_error("%s", err.message);
}

void application_lock(int64_t transaction, int64_t number)
{
    set_aside(number);
    run(transaction, "SELECT 1 FROM %s WHERE outbox_seq = %d FOR UPDATE", marked_table, (int)number);
}

void application_edit(int64_t number, enum edit edit)
{
    static const char *const assignments[] = {
        [EDIT_RETRY] = "status = 0, retry_count = 0",
        [EDIT_CANCEL] = "status = 3",
        [EDIT_PAYLOAD] = "payload = '1'",
        [EDIT_TYPE] = "event_type = 'edited'",
    };

    set_aside(number);
    if (edit == EDIT_DELETE)
        run(0, "DELETE FROM %s WHERE outbox_seq = %d", marked_table, (int)number);
    else
        run(0, "UPDATE %s SET %s WHERE outbox_seq = %d", marked_table, assignments[edit], (int)number);
}

static int read_column(const char *expression, int64_t number)
{
    return (int)run(0, "SELECT (SELECT %s FROM outbox_messages_events WHERE outbox_seq = %d)", expression,
                    (int)number);
}

struct stored application_read(int64_t number)
{
    g_assert(read_column("1", number));
    return (struct stored){read_column("status", number), read_column("retry_count", number),
                           read_column("(locked_until > now())::int", number)};
}

void application_pause(const char *destination)
{
    run(0, "INSERT INTO outbox_messages_pauses (destination) VALUES ('%s')", destination);
}

/* Moves the stored times back, unseen by the triggers. */
void application_pass_time(int ms)
{
    run(0,
        "SET LOCAL session_replication_role = replica;"
        "UPDATE %s SET deliver_at = deliver_at - interval '%d ms' WHERE deliver_at IS NOT NULL;"
        "UPDATE outbox_messages_lanes SET due_at = due_at - interval '%d ms'",
        marked_table, ms, ms);
}

struct lease application_grant(int partition)
{
    return (struct lease){partition, run(0,
                                         "INSERT INTO outbox_messages_leases VALUES (%d, txid_current(), 1) "
                                         "ON CONFLICT (partition) DO UPDATE SET token = excluded.token "
                                         "RETURNING token",
                                         partition)};
}
