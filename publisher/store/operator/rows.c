#include "store/operator/rows.h"

#include "store/query.h"

#include <string.h>

/* A data exception means that a value which the operator typed does not fit its column. */
static bool explain(struct error *err)
{
    if (g_str_has_prefix(err->code, "22")) {
        err->kind = ERROR_USAGE;
        return error_hint(err, "check the ids and filters; `outbox list` shows how events are named");
    }
    if (strcmp(err->code, "57014") == 0)
        return error_hint(err,
                          "narrow the search by time or status; if it is narrow, the table may be locked");
    return false;
}

json_t *rows_query(struct db *db, const char *name, db_params *params, struct error *err)
{
    if (!connection_accept_any_bytes(db_connection(db), err))
        return NULL;
    g_autoptr(pg_result) result = db_query(db, name, params, err);

    if (!result)
        explain(err);
    return result ? result_json(result) : NULL;
}

json_t *rows_of_ids(struct db *db, const char *name, db_params *params, const char *const *ids,
                    struct error *err)
{
    g_auto(db_params) none = {0};

    params = params ? params : &none;
    bind_untyped_array(params, "ids", ids);
    return rows_query(db, name, params, err);
}

static void gather(const pg_result *row, void *values)
{
    g_string_append_len(values, result_bytes(row, 0, 0), result_size(row, 0, 0) + 1);
}

bool rows_gather(struct db *db, const char *name, db_params *params, GString *values, struct error *err)
{
    return db_stream(db, name, params, gather, values, err) || explain(err);
}
