/* Removes a source. */
#include "store/migrate/copy.h"

#include "base/clock.h"
#include "store/migrate/migration.h"
#include "store/table/sources.h"

#include <string.h>

enum {
    STEP_MS = 500,
    PAUSE_US = 700 * 1000,
    PATIENCE_MS = 60 * 1000,
};

static char *removal_script(struct layout *layout, struct db *db, const char *name, struct error *err)
{
    g_autoptr(pg_result) found = sources_find(layout, db_connection(db), "--copy-from", name, err);

    if (!found)
        return NULL;
    if (result_rows(found) != 1) {
        error_set(err, ERROR_FAILED,
                  result_rows(found) ? "several sources are called %s" : "%s is not a source", name);
        error_hint(err, "write it as schema.table, and check database.table");
        return NULL;
    }
    g_autofree char *schema = sql_literal(result_text(found, 0, 0));
    g_autofree char *table = sql_literal(result_text(found, 0, 1));
    layout_define(layout, "source_schema", schema);
    layout_define(layout, "source_name", table);
    return layout_expand(layout, "{include:sources/remove}");
}

char *copy_removal_script(const struct database_settings *settings, const char *name, struct error *err)
{
    /* Neither the sources that the settings name nor their columns matter here. */
    struct database_settings bare = *settings;
    bare.copy_from = NULL;
    bare.columns = (struct column_settings){0};

    struct db *db = db_new(&bare, "uninstall", DB_PLANS_FREE);
    g_autoptr(owned_table) table = table_describe(db_connection(db), "database.table", bare.table, err);
    struct layout *layout = table ? layout_load(db_connection(db), table, &bare, err) : NULL;
    char *script = layout ? removal_script(layout, db, name, err) : NULL;

    layout_free(layout);
    db_free(db);
    return script;
}

/* The application comes first: its statements queue behind our locks, so the script, which is one statement,
 * is cut off after STEP_MS and tried again once they have passed. */
static bool run_briefly(struct db *db, const char *script, struct error *err)
{
    int64_t deadline_ms = clock_ms() + PATIENCE_MS;

    db_set_timeout(db, STEP_MS);
    for (bool first = true;; first = false) {
        g_autoptr(pg_result) done = db_query_text(db, script, NULL, err);

        if (done || !migration_was_busy(err))
            return done != NULL;
        if (clock_ms() >= deadline_ms)
            return error_hint(err, "a long transaction uses the source; see pg_stat_activity, and try again "
                                   "when it has ended");
        if (first)
            log_info("waiting for a moment when no transaction uses the source");
        g_usleep(PAUSE_US);
    }
}

bool copy_remove(const struct database_settings *settings, const char *name, struct error *err)
{
    g_autofree char *script = copy_removal_script(settings, name, err);
    struct db *db = db_new(settings, "uninstall", DB_PLANS_FREE);
    bool removed = script && run_briefly(db, script, err);

    if (!removed && strcmp(err->code, "42501") == 0)
        error_hint(err, "uninstall as the role that migrated the table");
    db_free(db);
    return removed;
}
