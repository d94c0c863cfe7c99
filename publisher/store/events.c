#include "store/events.h"

#include "base/text.h"
#include "store/fence.h"
#include "store/query.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ERROR_CHARACTERS = 2000,
    MAX_PASSES = 5,
    PAGE_NUMBER_SIZE = 4, /* the first part of a location */
    CROWD_ROWS = 3,
    CHUNK_ROWS = 4000, /* so that an answer fits a socket's buffer, and the commit waits for no client */
};

static int compare_seqs(const void *left, const void *right)
{
    int64_t a = (*(struct row *const *)left)->seq;
    int64_t b = (*(struct row *const *)right)->seq;

    return (a > b) - (a < b);
}

/* Up to CHUNK_ROWS of the rows, from `first` on, in ascending order. */
static GPtrArray *take_chunk(const GPtrArray *rows, guint first)
{
    guint count = MIN(rows->len - first, CHUNK_ROWS);
    GPtrArray *chunk = g_ptr_array_sized_new(count);

    for (guint i = 0; i < count; i++)
        g_ptr_array_add(chunk, rows->pdata[first + i]);
    g_ptr_array_sort(chunk, compare_seqs);
    return chunk;
}

/* The parameters of sql/pipeline/remembered.sql. */
static void add_remembered(db_params *params, const GPtrArray *chunk, bool durable)
{
    g_autoptr(GPtrArray) partitions = g_ptr_array_new();

    for (guint i = 0; i < chunk->len; i++) {
        struct partition *partition = ((const struct row *)chunk->pdata[i])->partition;

        if (!g_ptr_array_find(partitions, partition, NULL))
            g_ptr_array_add(partitions, partition);
    }
    fence_params(params, (struct partition **)partitions->pdata, partitions->len, durable);
    GString *seqs = params_int_array(params);
    GString *locations = params_tid_array(params);

    for (guint i = 0; i < chunk->len; i++) {
        const struct row *row = chunk->pdata[i];

        array_add_int(seqs, row->seq);
        array_add_bytes(locations, row->location, sizeof row->location);
    }
}

/* The parameters of sql/pipeline/located.sql. */
static void add_located(db_params *params, const struct flow *flow, const GPtrArray *rows)
{
    fence_flow_params(params, flow);
    GString *partitions = params_int_array(params);
    GString *lanes = params_int_array(params);
    GString *seqs = params_int_array(params);
    GString *ids = params_text_array(params);

    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];

        array_add_int(partitions, row->partition->number);
        array_add_int(lanes, row->lane);
        array_add_int(seqs, row->seq);
        array_add_text(ids, row->parcel.event.id);
    }
}

struct sighting {
    const GPtrArray *rows;
    GPtrArray *seen;
};

static void take_locations(const PGresult *result, void *context)
{
    const struct sighting *sighting = context;
    const char *entry = PQgetvalue(result, 0, 0);
    const char *end = entry + PQgetlength(result, 0, 0);

    for (uint32_t ordinal; entry < end; entry += sizeof ordinal + ROW_LOCATION_SIZE) {
        memcpy(&ordinal, entry, sizeof ordinal);
        struct row *row = sighting->rows->pdata[GUINT32_FROM_BE(ordinal) - 1];

        memcpy(row->location, entry + sizeof ordinal, sizeof row->location);
        g_ptr_array_add(sighting->seen, row);
    }
}

/* Runs a statement that says where some of the rows are now, and returns those. */
static GPtrArray *sight(struct db *db, const char *statement, db_params *params, const GPtrArray *rows,
                        struct error *err)
{
    g_autoptr(GPtrArray) seen = g_ptr_array_sized_new(rows->len);

    return db_stream(db, statement, params, take_locations, &(struct sighting){rows, seen}, err)
               ? g_steal_pointer(&seen)
               : NULL;
}

static GPtrArray *relocate(struct db *db, const struct flow *flow, const GPtrArray *rows, struct error *err)
{
    g_auto(db_params) params = {0};

    add_located(&params, flow, rows);
    return sight(db, "pipeline/relocate", &params, rows, err);
}

bool events_relocate(struct db *db, const struct flow *flow, const GPtrArray *rows, struct error *err)
{
    g_autoptr(GPtrArray) found = relocate(db, flow, rows, err);

    return found != NULL;
}

bool events_stamp(struct db *db, const GPtrArray *rows, const struct stamp *stamp, struct error *err)
{
    for (guint first = 0; first < rows->len; first += CHUNK_ROWS) {
        g_autoptr(GPtrArray) chunk = take_chunk(rows, first);
        g_auto(db_params) params = {0};

        add_remembered(&params, chunk, stamp->transaction != NULL);
        params_text(&params, stamp->locked_by);
        params_int(&params, stamp->lease_ms);
        params_text(&params, stamp->transaction);
        g_autoptr(GPtrArray) stamped = sight(db, "pipeline/stamp", &params, chunk, err);
        if (!stamped)
            return false;
        for (guint i = 0; i < stamped->len; i++)
            ((struct row *)stamped->pdata[i])->stamped_ms = stamp->now_ms;
    }
    return true;
}

static bool give_up(struct error *err)
{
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

static void add_crowded_pages(db_params *params, const GPtrArray *rows)
{
    GString *pages = params_tid_array(params);
    char page[ROW_LOCATION_SIZE] = {0};
    int run = 0;

    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];

        run = memcmp(page, row->location, PAGE_NUMBER_SIZE) == 0 ? run + 1 : 1;
        memcpy(page, row->location, PAGE_NUMBER_SIZE);
        if (run == CROWD_ROWS)
            array_add_bytes(pages, page, sizeof page);
    }
}

static bool finish_remembered(struct db *db, bool deletes, const GPtrArray *rows, bool *got_all,
                              struct error *err)
{
    g_auto(db_params) params = {0};

    add_remembered(&params, rows, false);
    if (!deletes) {
        add_landings(&params, rows);
        add_crowded_pages(&params, rows);
    }
    g_autoptr(PGresult) result = db_query(db, deletes ? "pipeline/delete" : "pipeline/mark", &params, err);

    *got_all = result && strtoul(PQcmdTuples(result), NULL, 10) == rows->len;
    return result != NULL;
}

/* If a row has moved or a lease is gone, it looks up the rows that are still ours, and tries those again. */
static bool finish_chunk(struct db *db, const struct flow *flow, guint first, struct error *err)
{
    g_autoptr(GPtrArray) rows = take_chunk(flow->delivered, first);

    for (int pass = 0; pass < MAX_PASSES; pass++) {
        bool got_all;

        if (!finish_remembered(db, flow->settings->retention.processed_ms == 0, rows, &got_all, err))
            return false;
        if (got_all)
            return true;
        g_autoptr(GPtrArray) found = relocate(db, flow, rows, err);
        if (!found || found->len == 0)
            return found != NULL;
        g_ptr_array_unref(rows);
        rows = take_chunk(found, 0);
    }
    return give_up(err);
}

bool events_finish(struct db *db, const struct flow *flow, struct error *err)
{
    for (guint first = 0; first < flow->delivered->len; first += CHUNK_ROWS)
        if (!finish_chunk(db, flow, first, err))
            return false;
    return true;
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
        array_add_int(places, row->charged ? ++charged : row->stream || row->in_doubt ? -1 : 0);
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

bool events_park(struct db *db, const struct flow *flow, struct error *err)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_auto(db_params) params = {0};

    g_ptr_array_extend(rows, flow->parked, NULL, NULL);
    g_ptr_array_extend(rows, flow->refiled, NULL, NULL);
    add_located(&params, flow, rows);
    add_outcomes(&params, rows);
    add_lane_changes(&params, flow->lane_changes);
    for (int pass = 0; pass < MAX_PASSES; pass++) {
        g_autoptr(PGresult) moved = db_query(db, "pipeline/park", &params, err);

        if (!moved || result_int(moved, 0, 0) == 0)
            return moved != NULL;
    }
    return give_up(err);
}
