#include "store/migrate/migration.h"

#include "base/embedded.h"
#include "store/migrate/copy.h"
#include "store/migrate/preflight.h"
#include "store/table/roles.h"
#include "store/table/sources.h"

#include <string.h>

enum {
    TURN_POLL_US = 100 * 1000,

    /* A table that has no version gets the migrations from 2 to this one, and then its rows are taken on. The
     * first migration is what version 3 began with; the fourth makes all of it that is still needed. */
    TAKEN_ON_VERSION = 5,
};

#define TRY_LOCK "pg_try_advisory_xact_lock(hashtext('outbox migrate'), 0)"

void migration_clear(struct migration *migration)
{
    layout_free(migration->layout);
    table_free(migration->table);
    db_free(migration->db);
}

static void define_terms(struct migration *migration)
{
    const struct installed *installed = &migration->installed;
    int partitions = migration->options->partitions;
    int kept = installed->partitions ? installed->partitions : MIGRATE_DEFAULT_PARTITIONS;
    g_autofree char *taken_on = g_strdup_printf("%d", TAKEN_ON_VERSION);

    layout_set_partitions(migration->layout, partitions ? partitions : kept);
    layout_define(migration->layout, "partitions_given", partitions ? "true" : "false");
    layout_define(migration->layout, "taken_on_version", taken_on);
    layout_define(migration->layout, "is_live", "false");
    layout_define(migration->layout, "id_type", "uuid");
    bool stands = installed->same_mapping && (!partitions || partitions == kept) &&
                  table_column(migration->table, "outbox_seq");
    migration->from = stands ? installed->version : 0;
}

bool migration_look(struct migration *migration, struct error *err)
{
    struct db *db = migration->db;

    if (db)
        db_set_timeout(db, 0);
    const struct table *table = migration->table =
        table_describe(db_connection(db), "database.table", migration->settings->table, err);
    if (!table || (db && !table->exists && !migration_check_spelling(migration, err)))
        return false;
    migration->layout = layout_new(table, migration->settings, err);
    if (!migration->layout || (table->exists && !migration_recognise_copy(migration, err)))
        return false;
    g_autofree char *latest = g_strdup_printf("%d", layout_latest_version());

    layout_define(migration->layout, "latest_version", latest);
    layout_define(migration->layout, "try_lock", TRY_LOCK);
    return layout_read_installed(migration->layout, db_connection(db), table, &migration->installed, err);
}

static bool plan(struct migration *migration, struct error *err)
{
    const struct database_settings *settings = migration->settings;
    struct db *db = migration->db;

    if (!migration_look(migration, err))
        return false;
    const struct table *table = migration->table;
    if (migration->options->append_only && table_is_mapped(settings)) {
        error_set(err, ERROR_USAGE,
                  "only the product's own table can be append-only, and the group `columns` maps another");
        return error_hint(err, "set publisher.stamp_rows = false, or name that table in database.copy_from");
    }
    define_terms(migration);
    if (migration->installed.version > layout_latest_version() && !migration->from) {
        error_set(err, ERROR_FAILED,
                  "table %s has the newer schema version %d, so this program cannot change "
                  "its columns or partitions",
                  table->shown, migration->installed.version);
        return error_hint(err, "upgrade outbox to the version that migrated it");
    }
    if (settings->copy_from && !copy_define(migration->layout, db, table, err))
        return false;
    const struct column_settings *mapping = table_is_mapped(settings) ? &settings->columns : NULL;
    bool is_untried = table->exists && !table_is_append_only(table) &&
                      (!migration->from || (migration->is_copy && mapping));

    return (!is_untried || preflight_check(db, table, mapping, err)) &&
           (!db || migration->from || migration_report(migration, err));
}

/* Appends those migrations, and then their record, before they are fitted to the table. */
static GString *add_migrations(GString *text, int first, int last)
{
    for (int version = first; version <= last; version++)
        if (layout_migration(version))
            g_string_append_printf(text, "\n%s\n", layout_migration(version));
    g_string_append_printf(
        text, "UPDATE {own:schema} SET version = %d, migrated_at = now() WHERE version BETWEEN 1 AND %d;\n",
        last, last - 1);
    return text;
}

static GString *first_migrations(void)
{
    return add_migrations(g_string_new("{include:table/prepare}"), 2, TAKEN_ON_VERSION);
}

/* All the work from the start, for one transaction. */
static GString *gather(const struct migration *migration)
{
    GString *text =
        g_string_append(first_migrations(), "{include:migrate/take_on}{include:migrate/taken_on}");

    add_migrations(text, TAKEN_ON_VERSION + 1, layout_latest_version());
    if (migration->settings->copy_from)
        g_string_append(text, "\n{copy_script}");
    return text;
}

bool migrate_script_connects(const struct database_settings *settings)
{
    return settings->copy_from || roles_are_set(&settings->columns);
}

char *migrate_script(const struct database_settings *settings, const struct migrate_options *options,
                     struct error *err)
{
    struct migration migration = {.settings = settings, .options = options};
    char *script = NULL;

    if (migrate_script_connects(settings))
        migration.db = db_new(settings, "migrate", DB_PLANS_FREE);
    if (plan(&migration, err)) {
        if (options->append_only)
            layout_make_append_only(migration.layout);
        g_autoptr(GString) work = gather(&migration);
        g_autofree char *guarded = migration_guarded(&migration, work->str);
        g_autofree char *text =
            g_strconcat("-- Installs or upgrades {named_table} for outbox " OUTBOX_VERSION ".\n"
                        "-- Run it in one transaction. It may be run again.\n\n"
                        "{include:table/lock}\n{include:migrate/refuse_copy}\n{include:migrate/warn}\n",
                        guarded, NULL);

        script = layout_expand(migration.layout, text);
    }
    migration_clear(&migration);
    return script;
}

bool migrate_is_adopted(const struct database_settings *settings)
{
    struct migration migration = {.settings = settings, .db = db_new(settings, "migrate", DB_PLANS_FREE)};
    struct error ignored = {0};
    bool adopted = migration_look(&migration, &ignored) && migration.installed.version &&
                   migration.installed.same_mapping &&
                   sources_check(migration.layout, db_connection(migration.db),
                                 db_settings(migration.db)->copy_from, migration.table, &ignored);

    migration_clear(&migration);
    return adopted;
}

/* Defines {busy_tables}: the application's tables that a step may have to lock. */
static bool define_busy_tables(const struct migration *migration, struct error *err)
{
    g_autoptr(GString) tables = g_string_new(migration->table->exists ? "{named_regclass}" : "NULL");

    for (char **name = migration->settings->copy_from; name && *name; name++) {
        g_autoptr(owned_table) source =
            table_describe(db_connection(migration->db), "database.copy_from", *name, err);

        if (!source)
            return false;
        g_autofree char *regclass = sql_regclass(source->schema, source->name);
        g_string_append_printf(tables, ", %s", regclass);
    }
    layout_define(migration->layout, "busy_tables", tables->str);
    return true;
}

static bool adopt(const struct migration *migration, struct error *err)
{
    g_autoptr(GString) text = first_migrations();

    return migration_alter_live(migration, text->str, err) && migration_take_on(migration, err) &&
           migration_transact(migration, "{include:migrate/taken_on}", err);
}

static bool upgrade(const struct migration *migration, struct error *err)
{
    for (int version = (migration->from ? migration->from : TAKEN_ON_VERSION) + 1;
         version <= layout_latest_version(); version++) {
        g_autoptr(GString) step = add_migrations(g_string_new(NULL), version, version);

        if (layout_migration(version) && !migration_alter_live(migration, step->str, err))
            return false;
    }
    return !migration->settings->copy_from || migration_alter(migration, "{copy_script}", err);
}

/* Nothing is lost, and order is kept: the marked table becomes the aside table in one transaction, with its
 * rows and their numbers, and the new table draws higher ones. No row is copied, so that takes a moment at
 * any size. */
static bool convert(const struct migration *migration, const char *migrations, struct error *err)
{
    if (!migration->options->append_only || layout_is_append_only(migration->layout))
        return true;
    if (!migration_build_indexes(migration, embedded_text("sql/append_only/aside_index.sql"), err))
        return false;
    layout_make_append_only(migration->layout);
    if (!migration_alter(migration, migrations, err))
        return false;
    log_warning("table %s is now append-only: read the state of its events from its view, and take any ON "
                "CONFLICT (id) out of its INSERTs",
                migration->table->shown);
    return true;
}

static bool install(const struct migration *migration, struct error *err)
{
    g_autoptr(GString) all = gather(migration);

    if (!migration->table->exists && migration->options->append_only)
        layout_make_append_only(migration->layout);
    if (!migration->table->exists)
        return migration_alter(migration, all->str, err);
    return (!migration->is_copy || migration_take_over_copy(migration, err)) &&
           (migration->from || adopt(migration, err)) && upgrade(migration, err) &&
           migration_mend(migration, all->str, err) && convert(migration, all->str, err);
}

static bool apply(const struct migration *migration, struct error *err)
{
    const struct table *table = migration->table;

    if (migration->from > layout_latest_version()) {
        log_info("table %s already has schema version %d, which is newer than this program's and compatible "
                 "with it",
                 table->shown, migration->from);
        return sources_check(migration->layout, db_connection(migration->db),
                             db_settings(migration->db)->copy_from, table, err);
    }
    if (!define_busy_tables(migration, err) || !install(migration, err))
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
        g_autoptr(pg_result) locked =
            db_begin(guard, err) ? db_query_text(guard, "SELECT " TRY_LOCK, NULL, err) : NULL;

        if (!locked || result_bool(locked, 0, 0))
            return locked && db_script(guard, "SET LOCAL idle_in_transaction_session_timeout = 0", err);
        db_rollback(guard);
        if (first)
            log_info("waiting for another migration to finish");
        g_usleep(TURN_POLL_US);
    }
}

bool migrate_run(const struct database_settings *settings, const struct migrate_options *options,
                 struct error *err)
{
    struct db *guard = db_new(settings, "migrate", DB_PLANS_FREE);
    struct migration migration = {
        .settings = settings, .options = options, .db = db_new(settings, "migrate", DB_PLANS_FREE)};
    bool done = await_turn(guard, err) && plan(&migration, err) && apply(&migration, err);

    if (!done && strcmp(err->code, "42501") == 0)
        error_hint(err, "migrate as the table's owner, with the right to create in its schema");
    migration_clear(&migration);
    db_rollback(guard);
    db_free(guard);
    return done;
}
