#include "store/operator/plans.h"

#include "store/operator/deliveries.h"
#include "store/operator/rows.h"

static json_t *plan_of(struct router *router, const json_t *row, const char *branch,
                       const struct event *event)
{
    json_auto_t *deliveries = deliveries_of(router, row);
    json_t *branches = json_object();
    int partition = (int)json_integer_value(json_object_get(row, "partition"));

    for (size_t i = 0; i < json_array_size(deliveries); i++)
        json_object_set_new(branches,
                            json_string_value(json_object_get(json_array_get(deliveries, i), "destination")),
                            json_object());
    return json_pack("{s:o, s:I}", "branches", branches, "stream",
                     (json_int_t)route_stream(partition, branch, event));
}

char *plans_make(struct db *db, const struct settings *settings, const char *branch, const char *const *ids,
                 struct error *err)
{
    g_autoptr(event_router) router = router_new(settings);
    g_auto(db_params) params = {0};
    json_auto_t *plans = json_object();
    size_t i;
    json_t *row;

    deliveries_bind(&params, settings, G_MAXINT);
    bind_int(&params, "key_bytes", ROUTE_KEY_BYTES);
    json_auto_t *rows = rows_of_ids(db, "branches/plans", &params, ids, err);

    json_array_foreach(rows, i, row)
    {
        const struct event event = {.id = json_string_value(json_object_get(row, "id")),
                                    .key = json_string_value(json_object_get(row, "key"))};

        json_object_set_new(plans, event.id, plan_of(router, row, branch, &event));
    }
    return rows ? json_dumps(plans, JSON_COMPACT) : NULL;
}
