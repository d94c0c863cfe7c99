#include "store/marked/lanes.h"

#include "store/marked/fence.h"
#include "store/marked/patience.h"
#include "store/query.h"

bool lanes_find_due(struct db *db, const struct flow *flow, const GPtrArray *blocked, int limit, GArray *due,
                    GStringChunk *names, struct error *err)
{
    g_auto(db_params) params = {0};
    GString *partitions = params_int_array(&params);
    GString *destinations = params_text_array(&params);

    for (guint i = 0; i < flow->partitions->len; i++) {
        const struct partition *partition = flow->partitions->pdata[i];

        if (!partition->closing_ms)
            array_add_int(partitions, partition->number);
    }
    for (guint i = 0; i < blocked->len; i++)
        array_add_text(destinations, blocked->pdata[i]);
    params_int(&params, limit);
    g_autoptr(pg_result) result = db_query(db, "pipeline/due_lanes", &params, err);

    for (int i = 0; i < result_rows(result); i++) {
        struct due_lane lane = {(int)result_int(result, i, 0), result_int(result, i, 1),
                                g_string_chunk_insert_const(names, result_text(result, i, 2))};

        g_array_append_val(due, lane);
    }
    return result != NULL;
}

static void add_partitions(db_params *params, const struct flow *flow, const GArray *lanes)
{
    fence_flow_params(params, flow);
    GString *partitions = params_int_array(params);

    for (guint i = 0; i < lanes->len; i++)
        array_add_int(partitions, g_array_index(lanes, struct due_lane, i).partition);
}

bool lanes_release_delayed(struct db *db, const struct flow *flow, const GArray *due, struct error *err)
{
    g_auto(db_params) params = {0};

    add_partitions(&params, flow, due);
    params_int(&params, flow->settings->publisher.batch_size);
    return patience_execute(db, "pipeline/release_delayed", &params, err);
}

bool lanes_tidy(struct db *db, const struct flow *flow, const GArray *lanes, struct error *err)
{
    g_auto(db_params) params = {0};

    add_partitions(&params, flow, lanes);
    GString *ids = params_int_array(&params);

    for (guint i = 0; i < lanes->len; i++)
        array_add_int(ids, g_array_index(lanes, struct due_lane, i).id);
    return db_execute(db, "pipeline/tidy_lanes", &params, err);
}
