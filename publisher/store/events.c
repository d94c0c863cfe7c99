#include "store/events.h"

#include "base/text.h"
#include "store/fence.h"
#include "store/query.h"

#include <string.h>

enum {
    MAX_ERROR_CHARACTERS = 2000,
    MAX_PASSES = 5,
    MAX_STAMPED = 4000, /* so that the answer fits a socket's buffer, and the commit waits for no client */
};

/* The parameters of sql/pipeline/located.sql. Rows are found where they were last seen, or by the index. */
static void locate(db_params *params, const struct flow *flow, const GPtrArray *rows, bool by_index,
                   bool durable)
{
    fence_params(params, (struct partition **)flow->partitions->pdata, flow->partitions->len, durable);
    GString *partitions = params_int_array(params);
    GString *lanes = params_int_array(params);
    GString *seqs = params_int_array(params);
    GString *locations = params_tid_array(params);
    GString *ids = params_text_array(params);

    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];

        array_add_int(partitions, row->partition->number);
        array_add_int(lanes, row->lane);
        array_add_int(seqs, row->seq);
        if (by_index)
            array_add_text(ids, row->parcel.event.id);
        else
            array_add_bytes(locations, row->location, sizeof row->location);
    }
}

struct stamping {
    const GPtrArray *rows;
    int64_t now_ms;
};

static void take_stamped(const PGresult *result, void *context)
{
    const struct stamping *stamping = context;
    const char *entry = PQgetvalue(result, 0, 0);
    const char *end = entry + PQgetlength(result, 0, 0);

    for (uint32_t ordinal; entry < end; entry += sizeof ordinal + ROW_LOCATION_SIZE) {
        memcpy(&ordinal, entry, sizeof ordinal);
        struct row *row = stamping->rows->pdata[GUINT32_FROM_BE(ordinal) - 1];

        memcpy(row->location, entry + sizeof ordinal, sizeof row->location);
        row->stamped_ms = stamping->now_ms;
    }
}

static bool stamp_some(struct db *db, const struct flow *flow, const GPtrArray *rows,
                       const struct stamp *stamp, struct error *err)
{
    g_auto(db_params) params = {0};

    locate(&params, flow, rows, false, stamp->transaction != NULL);
    params_text(&params, stamp->locked_by);
    params_int(&params, stamp->lease_ms);
    params_text(&params, stamp->transaction);
    return db_stream(db, "pipeline/stamp", &params, take_stamped, &(struct stamping){rows, stamp->now_ms},
                     err);
}

bool events_stamp(struct db *db, const struct flow *flow, const GPtrArray *rows, const struct stamp *stamp,
                  struct error *err)
{
    for (guint done = 0; done < rows->len; done += MAX_STAMPED) {
        const GPtrArray some = {rows->pdata + done, MIN(rows->len - done, MAX_STAMPED)};

        if (!stamp_some(db, flow, &some, stamp, err))
            return false;
    }
    return true;
}

/* A write misses a row that someone else changes under it, and says how many it missed. */
static bool write_until_none_moved(struct db *db, const struct flow *flow,
                                   const char *(*compose)(db_params *, const struct flow *, int pass),
                                   struct error *err)
{
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        g_auto(db_params) params = {0};
        const char *statement = compose(&params, flow, pass);
        g_autoptr(PGresult) moved = db_query(db, statement, &params, err);

        if (!moved || result_int(moved, 0, 0) == 0)
            return moved != NULL;
    }
    error_set(err, ERROR_FAILED, "rows that are being published keep changing, or cannot be updated");
    return error_hint(err,
                      "look for another program, a trigger or a row policy that works on the outbox table");
}

static void add_landings(db_params *params, const GPtrArray *rows)
{
    g_autoptr(GPtrArray) targets = g_ptr_array_new();
    GString *names = params_text_array(params);
    GString *places = params_int_array(params);
    GString *partitions = params_int_array(params);
    GString *offsets = params_int_array(params);

    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];
        guint place = targets->len;

        if (!g_ptr_array_find(targets, row->target, &place)) {
            g_ptr_array_add(targets, row->target);
            array_add_text(names, row->target->name);
        }
        array_add_int(places, place + 1);
        array_add_int(partitions, row->parcel.partition);
        array_add_int(offsets, row->parcel.offset);
    }
}

static const char *compose_finish(db_params *params, const struct flow *flow, int pass)
{
    locate(params, flow, flow->delivered, pass > 0, false);
    if (flow->settings->retention.processed_ms == 0)
        return "pipeline/delete";
    add_landings(params, flow->delivered);
    return "pipeline/mark";
}

bool events_finish(struct db *db, const struct flow *flow, struct error *err)
{
    return write_until_none_moved(db, flow, compose_finish, err);
}

static void add_error(GString *array, const char *text)
{
    g_autofree char *cut = text ? text_cut(text, MAX_ERROR_CHARACTERS) : NULL;

    array_add_text(array, cut);
}

static void add_outcomes(db_params *params, const GPtrArray *rows)
{
    GString *lanes = params_int_array(params);
    GString *places = params_int_array(params);
    GString *attempts = params_int_array(params);
    GString *errors = params_text_array(params);
    GString *destinations = params_text_array(params);
    int charged = 0;

    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];

        array_add_int(lanes, row->next_lane);
        array_add_int(places, row->charged ? ++charged : 0);
        if (row->charged) {
            array_add_int(attempts, row->attempts);
            add_error(errors, row->parcel.reason);
            array_add_text(destinations, row->parcel.destination);
        }
    }
}

static void add_lane_changes(db_params *params, const GPtrArray *changes)
{
    GString *partitions = params_int_array(params);
    GString *ids = params_int_array(params);
    GString *destinations = params_text_array(params);
    GString *keys = params_text_array(params);
    GString *are_streams = params_int_array(params);
    GString *delays = params_int_array(params);
    GString *holds = params_int_array(params);
    GString *causes = params_text_array(params);

    for (guint i = 0; i < changes->len; i++) {
        const struct lane_change *change = changes->pdata[i];

        array_add_int(partitions, change->partition);
        array_add_int(ids, change->id);
        array_add_text(destinations, change->destination);
        array_add_text(keys, change->key);
        array_add_int(are_streams, change->is_stream);
        array_add_int(delays, change->delay_ms);
        if (change->held)
            array_add_int(holds, change->held_by);
        else
            array_add_null(holds);
        add_error(causes, change->cause);
    }
}

static const char *compose_park(db_params *params, const struct flow *flow, int pass)
{
    (void)pass;
    /* By the index from the start: a lane must not be recorded with one of its rows left out. */
    locate(params, flow, flow->parked, true, false);
    add_outcomes(params, flow->parked);
    add_lane_changes(params, flow->lane_changes);
    return "pipeline/park";
}

bool events_park(struct db *db, const struct flow *flow, struct error *err)
{
    return write_until_none_moved(db, flow, compose_park, err);
}
