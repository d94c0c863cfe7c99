#include "store/discover.h"

#include "base/embedded.h"
#include "store/query.h"

static void discovery_clear(void *discovery)
{
    g_free(((struct discovery *)discovery)->text);
}

static GArray *ask(struct db *db, const char *sql, db_params *params, struct error *err)
{
    g_autoptr(PGresult) result = db_query_text(db, sql, params, err);

    if (!result)
        return NULL;
    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct discovery));
    g_array_set_clear_func(found, discovery_clear);
    for (int row = 0; row < PQntuples(result); row++) {
        struct discovery discovery = {g_strdup(result_text(result, row, 0)), result_int(result, row, 1)};

        g_array_append_val(found, discovery);
    }
    return found;
}

GArray *discover_tables(struct db *db, char *const *names, struct error *err)
{
    g_auto(db_params) params = {0};
    GString *array = params_text_array(&params);

    for (; *names; names++)
        array_add_text(array, *names);
    return ask(db, embedded_text("sql/table/candidates.sql"), &params, err);
}

GArray *discover_values(struct db *db, const struct table *table, const struct column *status,
                        struct error *err)
{
    g_auto(db_params) params = {0};
    g_autofree char *name = sql_qualified(table->schema, table->name);
    g_autofree char *column = sql_identifier(status->name);
    g_autofree char *sql =
        g_strdup_printf("WITH held AS (SELECT e.%s::text AS value, count(*) FROM %s e GROUP BY 1)\n%s",
                        column, name, embedded_text("sql/table/status_values.sql"));

    params_text(&params, table->schema);
    params_text(&params, table->name);
    params_text(&params, status->name);
    return ask(db, sql, &params, err);
}
