#include "store/marked/partitions.h"

#include "core/lane.h"
#include "relay/route.h"
#include "store/marked/fence.h"
#include "store/marked/patience.h"
#include "store/query.h"

enum {
    CHUNK_ROWS = 2000
};

/* Moves the holds in `held`, from sql/pipeline/held_lanes.sql, whose streams our routes send elsewhere. */
static bool move_holds(struct db *db, const struct settings *settings, struct partition *partition,
                       const pg_result *held, struct error *err)
{
    g_auto(db_params) params = {0};
    g_autoptr(GString) name = g_string_new(NULL);
    bool any = false;

    fence_params(&params, &partition, 1, false);
    GString *seqs = params_int_array(&params);
    GString *lanes = params_int_array(&params);
    GString *destinations = params_text_array(&params);

    for (int i = 0; i < result_rows(held); i++) {
        const struct event event = {.id = result_text(held, i, 2),
                                    .event_type = result_text(held, i, 3),
                                    .topic = result_text(held, i, 4),
                                    .key = result_text(held, i, 5)};

        route_destination(settings, route_find(settings, event.event_type), &event, name);
        int64_t lane = lane_of_stream(lane_of_destination(partition->number, name->str), &event);
        if (lane == result_int(held, i, 1))
            continue;
        array_add_int(seqs, result_int(held, i, 0));
        array_add_int(lanes, lane);
        array_add_text(destinations, name->str);
        any = true;
    }
    return !any || db_execute(db, "pipeline/move_holds", &params, err);
}

static bool reroute_holds(struct db *db, const struct settings *settings, struct partition *partition,
                          struct error *err)
{
    for (int64_t after = INT64_MIN;;) {
        g_auto(db_params) params = {0};

        params_int(&params, partition->number);
        params_int(&params, after);
        params_int(&params, CHUNK_ROWS);
        g_autoptr(pg_result) held = db_query(db, "pipeline/held_lanes", &params, err);
        if (!held || !move_holds(db, settings, partition, held, err))
            return false;
        if (result_rows(held) < CHUNK_ROWS)
            return true;
        after = result_int(held, CHUNK_ROWS - 1, 0);
    }
}

static bool unpark_all(struct db *db, const struct settings *settings, struct partition *partition,
                       struct error *err)
{
    g_auto(db_params) params = {0};

    fence_params(&params, &partition, 1, false);
    params_int(&params, partition->number);
    params_int(&params, route_fingerprint(settings));
    params_int(&params, CHUNK_ROWS);
    for (int pass = 0;;) {
        g_autoptr(pg_result) found = db_query(db, "pipeline/unpark", &params, err);

        if (!found || result_int(found, 0, 0) == 0)
            return found != NULL;
        if (result_int(found, 0, 1) == 0 && !patience_pause(pass++, err))
            return false;
    }
}

static pg_result *describe(struct db *db, int number, struct error *err)
{
    g_auto(db_params) params = {0};

    params_int(&params, number);
    pg_result *result = db_query(db, "pipeline/load_partition", &params, err);
    if (result && result_rows(result) == 0) {
        error_set(err, ERROR_FAILED, "partition %d has no row in the partitions table", number);
        g_clear_pointer(&result, result_free);
    }
    return result;
}

bool partitions_load(struct db *db, struct flow *flow, int number, int64_t token, struct error *err)
{
    g_autoptr(pg_result) stored = describe(db, number, err);

    if (stored &&
        (result_is_null(stored, 0, 1) || result_int(stored, 0, 1) != route_fingerprint(flow->settings))) {
        struct partition lease = {.number = number, .token = token};

        g_clear_pointer(&stored, result_free);
        if (reroute_holds(db, flow->settings, &lease, err) && unpark_all(db, flow->settings, &lease, err))
            stored = describe(db, number, err);
    }
    if (!stored)
        return false;
    struct partition *partition = flow_add_partition(flow, number, token, result_int(stored, 0, 0));

    for (int i = 0; i < result_rows(stored); i++) {
        if (!result_is_null(stored, i, 2))
            partition_close_lane(partition, result_int(stored, i, 2));
        if (!result_is_null(stored, i, 3))
            partition->lanes_after = MAX(partition->lanes_after, result_int(stored, i, 3));
    }
    return true;
}

bool partitions_store_watermarks(struct db *db, struct flow *flow, struct error *err)
{
    g_auto(db_params) params = {0};
    bool any = false;

    fence_flow_params(&params, flow);
    GString *numbers = params_int_array(&params);
    GString *watermarks = params_int_array(&params);

    for (guint i = 0; i < flow->partitions->len; i++) {
        const struct partition *partition = flow->partitions->pdata[i];
        int64_t watermark = partition_safe_watermark(partition);

        if (watermark != partition->stored_watermark) {
            array_add_int(numbers, partition->number);
            array_add_int(watermarks, watermark);
            any = true;
        }
    }
    if (any && !db_execute(db, "pipeline/store_watermarks", &params, err))
        return false;
    for (guint i = 0; i < flow->partitions->len; i++) {
        struct partition *partition = flow->partitions->pdata[i];

        partition->stored_watermark = partition_safe_watermark(partition);
    }
    return true;
}

bool partitions_recheck(struct db *db, struct flow *flow, int64_t now_ms, bool *has_more, struct error *err)
{
    g_auto(db_params) params = {0};

    fence_flow_params(&params, flow);
    params_int(&params, route_fingerprint(flow->settings));
    GString *numbers = params_int_array(&params);
    GString *after = params_int_array(&params);

    for (guint i = 0; i < flow->partitions->len; i++) {
        const struct partition *partition = flow->partitions->pdata[i];

        array_add_int(numbers, partition->number);
        array_add_int(after, partition->recheck_after);
    }
    params_int(&params, CHUNK_ROWS / MAX(flow->partitions->len, 1) + 1);
    g_autoptr(pg_result) checked = db_query(db, "pipeline/recheck", &params, err);

    *has_more = false;
    for (int i = 0; i < result_rows(checked); i++) {
        struct partition *partition = flow_find_partition(flow, (int)result_int(checked, i, 0));
        bool saw_last = result_is_null(checked, i, 2);

        if (result_bool(checked, i, 1) && !partition->closing_ms)
            partition->closing_ms = now_ms;
        partition->recheck_after = saw_last ? INT64_MIN : result_int(checked, i, 2);
        *has_more |= !saw_last;
    }
    return checked != NULL;
}
