#include "ops/response.h"

#include "store/rows.h"

json_t *ops_event_with_response(struct db *db, const struct settings *settings, const char *id,
                                struct error *err)
{
    json_auto_t *event = ops_event(db, settings, id, err);
    g_auto(db_params) params = {0};

    if (!json_is_object(event))
        return json_incref(event);
    params_untyped_array(&params, (const char *const[]){id, NULL});
    json_auto_t *rows = rows_query(db, "ops/whole_error", &params, err);
    if (!rows)
        return NULL;
    if (json_array_size(rows) > 0)
        json_object_update(event, json_array_get(rows, 0));
    return json_incref(event);
}
