#include "store/operator/erasure.h"

#include "store/operator/rows.h"
#include "store/query.h"

json_t *erasure_reach(struct db *db, struct error *err)
{
    json_auto_t *rows = rows_query(db, "erase/reach", NULL, err);

    return json_incref(json_array_get(rows, 0));
}

bool erasure_forget(struct db *db, const char *const *ids, int64_t *found, struct error *err)
{
    g_auto(db_params) params = {0};
    json_auto_t *reach = erasure_reach(db, err);
    int64_t errors = 0;
    int64_t bodies = 0;

    bind_untyped_array(&params, "ids", ids);
    if (!reach || !db_count(db, "erase/errors", &params, &errors, err) ||
        (json_is_true(json_object_get(reach, "may_write_inbox")) &&
         !db_count(db, "erase/inbox", &params, &bodies, err)))
        return false;
    *found += errors + bodies;
    return true;
}

bool erasure_complete(struct db *db, const json_t *outcomes, struct error *err)
{
    g_autofree const char **ids = g_new0(const char *, json_array_size(outcomes) + 1);
    g_auto(db_params) params = {0};
    size_t count = 0;
    int64_t found = 0;
    size_t i;
    json_t *row;

    json_array_foreach(outcomes, i, row)
    {
        if (json_is_true(json_object_get(row, "is_recorded")))
            ids[count++] = json_string_value(json_object_get(row, "id"));
    }
    bind_untyped_array(&params, "ids", ids);
    return count == 0 || (db_execute(db, "erase/mark", &params, err) && erasure_forget(db, ids, &found, err));
}

bool erasure_of_originals(struct db *db, struct error *err)
{
    bool is_append_only;

    return db_is_append_only(db, &is_append_only, err) &&
           (!is_append_only || db_execute(db, "erase/originals", NULL, err));
}
