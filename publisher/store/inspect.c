#include "store/inspect.h"

#include "base/embedded.h"
#include "store/layout.h"
#include "store/query.h"

bool inspect_server(struct db *db, char **description, bool *durable, struct error *err)
{
    g_autoptr(PGresult) result = db_query_text(db, embedded_text("sql/check/server.sql"), NULL, err);

    if (!result)
        return false;
    *description = g_strdup_printf("PostgreSQL %s, database \"%s\", role \"%s\"", result_text(result, 0, 2),
                                   result_text(result, 0, 1), result_text(result, 0, 0));
    *durable = result_bool(result, 0, 3);
    return true;
}

bool inspect_grants(struct db *db, bool deletes, char **grants, struct error *err)
{
    /* Not db_query, whose layout already needs some of the rights. */
    const struct database_settings *settings = db_settings(db);
    g_autoptr(owned_table) table = table_describe(db, "database.table", settings->table, err);

    if (table && !table->sequence)
        return error_set(err, ERROR_FAILED, "table %s has not been migrated", table->shown);
    struct layout *layout = table ? layout_new(table, settings, err) : NULL;
    if (!layout)
        return false;
    g_autofree char *sql = layout_expand(layout, embedded_text("sql/check/grants.sql"));
    g_auto(db_params) params = {0};

    layout_free(layout);
    params_text(&params, table->name);
    params_bool(&params, deletes);
    g_autoptr(PGresult) result = db_query_text(db, sql, &params, err);
    *grants = result ? g_strdup(result_text(result, 0, 0)) : NULL;
    return result != NULL;
}

bool inspect_schema(struct db *db, struct error *err)
{
    g_autoptr(PGresult) damage = db_query(db, "check/damage", NULL, err);

    if (!damage || PQntuples(damage) == 0)
        return damage != NULL;
    const char *remedy = result_text(damage, 0, 1);
    error_set(err, ERROR_FAILED, "%s", result_text(damage, 0, 0));
    return error_hint(err, "as the table's owner, run %s",
                      remedy ? remedy
                             : "the script that `outbox migrate --print` gives, which blocks writers while "
                               "it builds an index");
}

bool inspect_pending(struct db *db, void (*take)(const char *event_type, const char *topic, void *context),
                     void *context, struct error *err)
{
    g_autoptr(PGresult) kinds = db_query(db, "check/pending_kinds", NULL, err);

    for (int row = 0; kinds && row < PQntuples(kinds); row++)
        take(result_text(kinds, row, 0), result_text(kinds, row, 1), context);
    return kinds != NULL;
}
