#include "store/migrate.h"

#include "base/embedded.h"
#include "store/copy.h"
#include "store/preflight.h"
#include "store/query.h"
#include "store/roles.h"

#include <string.h>

enum {
    LOCK_ATTEMPTS = 60,
    LOCK_WAIT_MS = 200,
    EVICTING_LOCK_WAIT_MS = 1200, /* past the usual deadlock_timeout, at which autovacuum gives way */
    EVICT_EVERY = 10,
    PAUSE_US = 700 * 1000,
    TURN_POLL_US = 100 * 1000,
};

#define TRY_LOCK "pg_try_advisory_xact_lock(hashtext('outbox migrate'), 0)"

/* A migration's statement of this shape is built concurrently where the table is in use. */
static const char index_pattern[] = "^CREATE INDEX IF NOT EXISTS \\{name:(\\w+)\\}(\\s+ON \\{table\\}[^;]*);";

struct migration {
    const struct database_settings *settings;
    struct db *db; /* NULL for a script that needs none */
    struct table *table;
    struct layout *layout;
    struct installed installed;
    int from; /* the version that needs no more work */
};

static void migration_clear(struct migration *migration)
{
    layout_free(migration->layout);
    table_free(migration->table);
    db_free(migration->db);
}

static void define_terms(struct migration *migration, int partitions)
{
    const struct installed *installed = &migration->installed;
    int kept = installed->partitions ? installed->partitions : MIGRATE_DEFAULT_PARTITIONS;
    g_autofree char *latest = g_strdup_printf("%d", layout_latest_version());

    layout_set_partitions(migration->layout, partitions ? partitions : kept);
    layout_define(migration->layout, "partitions_given", partitions ? "true" : "false");
    layout_define(migration->layout, "latest_version", latest);
    layout_define(migration->layout, "table_name", migration->table->name);
    layout_define(migration->layout, "id_type", "uuid");
    layout_define(migration->layout, "try_lock", TRY_LOCK);
    migration->from = installed->same_mapping && (!partitions || partitions == kept) ? installed->version : 0;
}

static bool plan(struct migration *migration, int partitions, struct error *err)
{
    const struct database_settings *settings = migration->settings;
    struct db *db = migration->db;

    if (db)
        db_set_timeout(db, 0);
    const struct table *table = migration->table = table_describe(db, "database.table", settings->table, err);
    migration->layout = table ? layout_new(table, settings, err) : NULL;
    if (!migration->layout ||
        !layout_read_installed(migration->layout, db, table, &migration->installed, err))
        return false;
    define_terms(migration, partitions);
    return (!settings->copy_from || copy_define(migration->layout, db, table, err)) &&
           (!table->exists || migration->from ||
            preflight_check(db, table, table_is_mapped(settings) ? &settings->columns : NULL, err));
}

/* The migrations above `from`, before they are fitted to the table. */
static GString *gather(const struct migration *migration, int from)
{
    GString *text = g_string_new(from ? "" : embedded_text("sql/table/prepare.sql"));

    for (int version = from + 1; version <= layout_latest_version(); version++)
        if (layout_migration(version))
            g_string_append_printf(
                text, "\n%s\nUPDATE {own:schema} SET version = %d, migrated_at = now() WHERE version < %d;\n",
                layout_migration(version), version, version);
    if (migration->settings->copy_from)
        g_string_append(text, "\n{copy_script}");
    return text;
}

bool migrate_script_connects(const struct database_settings *settings)
{
    return settings->copy_from || roles_are_set(&settings->columns);
}

char *migrate_script(const struct database_settings *settings, int partitions, struct error *err)
{
    struct migration migration = {.settings = settings};
    char *script = NULL;

    if (migrate_script_connects(settings))
        migration.db = db_new(settings, "migrate", DB_PLANS_FREE);
    if (plan(&migration, partitions, err)) {
        g_autoptr(GString) text = gather(&migration, 0);

        g_string_prepend_c(text, '\n');
        g_string_prepend(text, embedded_text("sql/table/lock.sql"));
        g_string_prepend(text, "-- Installs or upgrades {table} for outbox " OUTBOX_VERSION ".\n"
                               "-- Run it in one transaction. It may be run again.\n\n");
        script = layout_expand(migration.layout, text->str);
    }
    migration_clear(&migration);
    return script;
}

/* Writers queue behind a lock that we wait for, so we wait briefly, let them pass, and ask again. */
static bool transact(const struct migration *migration, const char *text, struct error *err)
{
    g_autofree char *sql = layout_expand(migration->layout, text);

    for (int attempt = 1;; attempt++) {
        g_autofree char *limit = g_strdup_printf(
            "SET LOCAL lock_timeout = %d", attempt % EVICT_EVERY ? LOCK_WAIT_MS : EVICTING_LOCK_WAIT_MS);

        if (db_begin(migration->db, err) && db_script(migration->db, limit, err) &&
            db_script(migration->db, sql, err) && db_commit(migration->db, err))
            return true;
        db_rollback(migration->db);
        if (strcmp(err->code, "55P03") != 0 && strcmp(err->code, "40P01") != 0)
            return false;
        if (attempt == LOCK_ATTEMPTS)
            return error_hint(err, "a long transaction uses the table; see pg_stat_activity, and migrate "
                                   "again when it has ended");
        if (attempt == 1)
            log_info("waiting for a moment when no transaction uses the table");
        g_usleep(PAUSE_US);
    }
}

static bool send_alone(const struct migration *migration, const char *text, struct error *err)
{
    g_autofree char *sql = layout_expand(migration->layout, text);

    return db_script(migration->db, sql, err);
}

/* An interrupted build leaves an invalid index, which IF NOT EXISTS would take for a finished one. */
static bool build_index(const struct migration *migration, const char *name, const char *rest,
                        struct error *err)
{
    g_autofree char *question =
        g_strdup_printf("SELECT i.indisvalid FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid"
                        " WHERE i.indrelid = {table_regclass} AND c.relname = {text:%s}",
                        name);
    g_autofree char *drop = g_strdup_printf("DROP INDEX CONCURRENTLY IF EXISTS {own:%s}", name);
    g_autofree char *create = g_strdup_printf("CREATE INDEX CONCURRENTLY {name:%s}%s", name, rest);
    g_autofree char *sql = layout_expand(migration->layout, question);
    g_autoptr(PGresult) found = db_query_text(migration->db, sql, NULL, err);

    if (!found || (PQntuples(found) && result_bool(found, 0, 0)))
        return found != NULL;
    log_info("building the index \"%s\"; this waits for older transactions, and holds up no writer", name);
    return (!PQntuples(found) || send_alone(migration, drop, err)) && send_alone(migration, create, err);
}

static bool apply_live(const struct migration *migration, const char *text, struct error *err)
{
    enum {
        PARTS = 3 /* what comes before an index, and the pattern's two groups */
    };
    g_auto(GStrv) parts = g_regex_split_simple(index_pattern, text, G_REGEX_MULTILINE, 0);

    for (char **part = parts; *part; part += PARTS) {
        if (!transact(migration, part[0], err))
            return false;
        if (!part[1])
            break;
        if (!build_index(migration, part[1], part[2], err))
            return false;
    }
    return true;
}

static bool apply(const struct migration *migration, struct error *err)
{
    const struct table *table = migration->table;
    g_autoptr(GString) text = gather(migration, migration->from);

    if (text->len &&
        !(table->exists ? apply_live(migration, text->str, err) : transact(migration, text->str, err)))
        return false;
    log_info("table %s %s schema version %d", table->shown,
             migration->from == layout_latest_version() ? "already has"
             : table->exists                            ? "now has"
                                                        : "was created, with",
             layout_latest_version());
    for (char **source = migration->settings->copy_from; source && *source; source++)
        log_info("what is inserted into %s from now on is copied into it", *source);
    return true;
}

/* The lock is held by a transaction on a connection of its own, which works behind a pooler too. That
 * transaction must keep no snapshot, or building an index would wait for it; the last statement sees to that.
 */
static bool await_turn(struct db *guard, struct error *err)
{
    for (bool first = true;; first = false) {
        g_autoptr(PGresult) locked =
            db_begin(guard, err) ? db_query_text(guard, "SELECT " TRY_LOCK, NULL, err) : NULL;

        if (!locked || result_bool(locked, 0, 0))
            return locked && db_script(guard, "SET LOCAL idle_in_transaction_session_timeout = 0", err);
        db_rollback(guard);
        if (first)
            log_info("waiting for another migration to finish");
        g_usleep(TURN_POLL_US);
    }
}

bool migrate_run(const struct database_settings *settings, int partitions, struct error *err)
{
    struct db *guard = db_new(settings, "migrate", DB_PLANS_FREE);
    struct migration migration = {.settings = settings, .db = db_new(settings, "migrate", DB_PLANS_FREE)};
    bool done = await_turn(guard, err) && plan(&migration, partitions, err) && apply(&migration, err);

    if (!done && strcmp(err->code, "42501") == 0)
        error_hint(err, "migrate as the table's owner, with the right to create in its schema");
    migration_clear(&migration);
    db_rollback(guard);
    db_free(guard);
    return done;
}
