#include "store/table/sources.h"

pg_result *sources_find(const struct layout *layout, struct connection *connection, const char *option,
                        const char *name, struct error *err)
{
    g_autoptr(owned_table) table = table_describe(connection, option, name, err);
    g_auto(db_params) params = {0};
    struct sql_name first = {0};

    if (!table)
        return NULL;
    bool has_schema = sql_read_name(&name, ".", &first) && *name;
    sql_name_clear(&first);
    bind_text(&params, "schema", has_schema || table->exists ? table->schema : NULL);
    bind_text(&params, "table", table->name);
    bind_bool(&params, "exists", table->exists);
    return layout_query(layout, connection, "{include:sources/find}", &params, err);
}

bool sources_check(const struct layout *layout, struct connection *connection, char *const *names,
                   const struct table *target, struct error *err)
{
    for (char *const *name = names; name && *name; name++) {
        g_autoptr(pg_result) found = sources_find(layout, connection, "database.copy_from", *name, err);

        if (!found)
            return false;
        if (result_rows(found))
            continue;
        error_set(err, ERROR_FAILED, "no trigger copies the rows of %s, in database.copy_from, into %s",
                  *name, target->shown);
        return error_hint(err,
                          "run `outbox migrate`, or `outbox migrate --print` to get the SQL for your own "
                          "migrations; if it is no longer a source, take it out of that setting");
    }
    return true;
}
