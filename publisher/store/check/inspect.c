#include "store/check/inspect.h"

#include "base/embedded.h"
#include "store/query.h"

bool inspect_server(struct db *db, char **description, bool *durable, struct error *err)
{
    g_autoptr(pg_result) result = db_query_text(db, embedded_text("sql/check/server.sql"), NULL, err);

    if (!result)
        return false;
    *description = g_strdup_printf("PostgreSQL %s, database \"%s\", role \"%s\"", result_text(result, 0, 2),
                                   result_text(result, 0, 1), result_text(result, 0, 0));
    *durable = result_bool(result, 0, 3);
    return true;
}

bool inspect_pending(struct db *db, void (*take)(const char *event_type, const char *topic, void *context),
                     void *context, struct error *err)
{
    g_autoptr(pg_result) kinds = db_query(db, "check/pending_kinds", NULL, err);

    for (int row = 0; kinds && row < result_rows(kinds); row++)
        take(result_text(kinds, row, 0), result_text(kinds, row, 1), context);
    return kinds != NULL;
}
