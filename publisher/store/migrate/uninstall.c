#include "store/migrate/uninstall.h"

#include "store/migrate/migration.h"

#include <string.h>

#define FIRST_PART "{include:table/lock}\n{include:uninstall/prepare}\n"
#define LAST_PART "{include:uninstall/remove}"

static bool plan(struct migration *migration, bool is_forced, struct error *err)
{
    migration->db = db_new(migration->settings, "uninstall", DB_PLANS_FREE);
    if (!migration_look(migration, err))
        return false;
    if (!migration->table->exists) {
        table_missing(migration->table, err);
        return error_hint(err,
                          "check database.table; if you have dropped the table, `outbox migrate` makes an "
                          "empty one, with which the rest can be removed");
    }
    g_autofree char *name = sql_literal(migration->table->name);

    layout_define(migration->layout, "named_text", name);
    layout_define(migration->layout, "is_forced", is_forced ? "true" : "false");
    layout_define(migration->layout, "busy_tables", "{named_regclass}");
    return true;
}

char *uninstall_script(const struct database_settings *settings, bool is_forced, struct error *err)
{
    struct migration migration = {.settings = settings};
    char *script =
        plan(&migration, is_forced, err)
            ? layout_expand(migration.layout,
                            "-- Removes what outbox " OUTBOX_VERSION " added for {named_table}.\n"
                            "-- Run it in one transaction. It may be run again.\n\n" FIRST_PART LAST_PART)
            : NULL;

    migration_clear(&migration);
    return script;
}

static bool advise(struct error *err)
{
    if (migration_was_busy(err))
        error_hint(
            err, "if a long transaction uses the table (see pg_stat_activity), try again when it has ended; "
                 "the script of `outbox uninstall --print` has no time limit");
    else if (strcmp(err->code, "42501") == 0)
        error_hint(err, "uninstall as the role that migrated the table");
    else if (strcmp(err->code, "2BP01") == 0)
        error_hint(err, "nothing was removed; change or drop what depends on it, and try again");
    return false;
}

static void report_losses(const struct migration *migration)
{
    const GPtrArray *had = migration->table->columns;
    struct error ignored;
    g_autoptr(owned_table) table =
        table_describe(db_connection(migration->db), "database.table", migration->settings->table, &ignored);
    g_autoptr(GString) names = g_string_new(NULL);

    if (!table)
        return;
    for (guint i = 0; i < had->len; i++) {
        const char *name = ((const struct column *)had->pdata[i])->name;

        if (!table_column(table, name))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
    }
    log_info("these columns are gone: %s", names->str);
    if (table_is_append_only(migration->table) && table->unique_keys->len == 0)
        log_warning("some events share an id, so the table has no primary key");
}

/* The application comes first: only the last part locks its tables, and that is one statement with a time
 * limit.
 */
static bool remove_all(const struct migration *migration, struct error *err)
{
    const char *shown = migration->table->shown;
    g_autoptr(pg_result) found = migration_query(migration, "SELECT {include:uninstall/is_installed}", err);
    g_autofree char *text =
        g_strdup_printf(FIRST_PART "SET LOCAL statement_timeout = %d;\n" LAST_PART, MIGRATION_STEP_MS);

    if (!found)
        return false;
    if (!result_bool(found, 0, 0)) {
        log_info("table %s is not migrated, so there is nothing to remove", shown);
        return true;
    }
    if (!migration_transact(migration, text, err))
        return false;
    log_info("what migrate added for table %s is removed; the table and its rows stay", shown);
    report_losses(migration);
    return true;
}

bool uninstall_run(const struct database_settings *settings, bool is_forced, struct error *err)
{
    struct migration migration = {.settings = settings};
    bool done = plan(&migration, is_forced, err) && remove_all(&migration, err);

    migration_clear(&migration);
    return done || advise(err);
}
