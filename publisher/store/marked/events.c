#include "store/marked/events.h"

#include "base/reason.h"
#include "base/text.h"
#include "store/marked/fence.h"
#include "store/marked/patience.h"
#include "store/query.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_ERROR_CHARACTERS = 2000,
    PAGE_NUMBER_SIZE = 4, /* a version begins with a ctid, which begins with this, and ends with an xid */
    CTID_SIZE = 6,
    SHA256_SIZE = 32,
    CROWD_ROWS = 3,
    CHUNK_ROWS = 4000, /* so that an answer fits a socket's buffer, and the commit waits for no client */
};

static int compare_seqs(const void *left, const void *right)
{
    int64_t a = (*(struct row *const *)left)->seq;
    int64_t b = (*(struct row *const *)right)->seq;

    return (a > b) - (a < b);
}

static GPtrArray *sorted_copy(const GPtrArray *rows)
{
    GPtrArray *copy = g_ptr_array_copy((GPtrArray *)rows, NULL, NULL);

    g_ptr_array_set_free_func(copy, NULL);
    g_ptr_array_sort(copy, compare_seqs);
    return copy;
}

/* Takes the next of the sorted rows for one statement. It finds them by their seqs, so those must rise; two
 * are equal only if a row was copied with triggers off. */
static GPtrArray *take_chunk(GPtrArray *sorted)
{
    GPtrArray *chunk = g_ptr_array_sized_new(MIN(sorted->len, CHUNK_ROWS));
    guint left = 0;

    for (guint i = 0; i < sorted->len; i++) {
        bool is_twin = chunk->len > 0 && compare_seqs(&chunk->pdata[chunk->len - 1], &sorted->pdata[i]) == 0;

        if (is_twin || chunk->len == CHUNK_ROWS)
            sorted->pdata[left++] = sorted->pdata[i];
        else
            g_ptr_array_add(chunk, sorted->pdata[i]);
    }
    g_ptr_array_set_size(sorted, (int)left);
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
    GString *ctids = params_tid_array(params);
    GString *xids = params_xid_array(params);

    for (guint i = 0; i < chunk->len; i++) {
        const struct row *row = chunk->pdata[i];

        array_add_int(seqs, row->seq);
        array_add_bytes(ctids, row->version, CTID_SIZE);
        array_add_bytes(xids, row->version + CTID_SIZE, ROW_VERSION_SIZE - CTID_SIZE);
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
        array_add_text(ids, row->delivery.event.id);
    }
}

struct sighting {
    const GPtrArray *rows;
    GPtrArray *seen;
};

static void take_versions(const pg_result *result, void *context)
{
    const struct sighting *sighting = context;
    const char *entry = result_bytes(result, 0, 0);
    const char *end = entry + result_size(result, 0, 0);

    for (int32_t ordinal; entry < end; entry += sizeof ordinal + ROW_VERSION_SIZE) {
        memcpy(&ordinal, entry, sizeof ordinal);
        ordinal = GINT32_FROM_BE(ordinal);
        struct row *row = sighting->rows->pdata[ABS(ordinal) - 1];

        memcpy(row->version, entry + sizeof ordinal, sizeof row->version);
        row->edited |= ordinal < 0;
        g_ptr_array_add(sighting->seen, row);
    }
}

/* Runs a statement that says where some of the rows are now, and returns those. */
static GPtrArray *sight(struct db *db, const char *statement, db_params *params, const GPtrArray *rows,
                        struct error *err)
{
    g_autoptr(GPtrArray) seen = g_ptr_array_sized_new(rows->len);

    return db_stream(db, statement, params, take_versions, &(struct sighting){rows, seen}, err)
               ? g_steal_pointer(&seen)
               : NULL;
}

/* As sql/pipeline/relocate.sql computes it from the row. */
static void add_digest(GString *digests, const struct event *event)
{
    const char *const texts[] = {event->event_type, event->topic, event->key, event->headers};
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    guint8 digest[SHA256_SIZE];
    gsize size = sizeof digest;

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_checksum_update(checksum, (const guchar *)(texts[i] ? texts[i] : ""), -1);
        g_checksum_update(checksum, (const guchar *)"\n", 1);
    }
    if (event->value) {
        g_checksum_update(checksum, (const guchar *)"=", 1);
        g_checksum_update(checksum, (const guchar *)event->value, (gssize)event->value_size);
    }
    g_checksum_get_digest(checksum, digest, &size);
    g_string_append_len(digests, (const char *)digest, sizeof digest);
}

static GPtrArray *relocate(struct db *db, const struct flow *flow, const GPtrArray *rows, struct error *err)
{
    g_auto(db_params) params = {0};

    add_located(&params, flow, rows);
    GString *digests = params_bytes(&params);

    for (guint i = 0; i < rows->len; i++)
        add_digest(digests, &((const struct row *)rows->pdata[i])->delivery.event);
    return sight(db, "pipeline/relocate", &params, rows, err);
}

bool events_relocate(struct db *db, const struct flow *flow, const GPtrArray *rows, struct error *err)
{
    g_autoptr(GPtrArray) found = relocate(db, flow, rows, err);

    return found != NULL;
}

bool events_stamp(struct db *db, const GPtrArray *rows, const struct stamp *stamp, struct error *err)
{
    for (g_autoptr(GPtrArray) left = sorted_copy(rows); left->len > 0;) {
        g_autoptr(GPtrArray) chunk = take_chunk(left);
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
        array_add_int(partitions, row->delivery.partition);
        array_add_int(offsets, row->delivery.offset);
    }
}

static void add_crowded_pages(db_params *params, const GPtrArray *rows)
{
    GString *pages = params_tid_array(params);
    char page[CTID_SIZE] = {0};
    int run = 0;

    for (guint i = 0; i < rows->len; i++) {
        const struct row *row = rows->pdata[i];

        run = memcmp(page, row->version, PAGE_NUMBER_SIZE) == 0 ? run + 1 : 1;
        memcpy(page, row->version, PAGE_NUMBER_SIZE);
        if (run == CROWD_ROWS)
            array_add_bytes(pages, page, sizeof page);
    }
}

/* Runs a statement on those of the rows that are `edited`, or are not, and adds the rows it wrote to
 * `written`. */
static bool write_remembered(struct db *db, const char *statement, const GPtrArray *rows, bool edited,
                             guint *written, struct error *err)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_sized_new(rows->len);
    g_auto(db_params) params = {0};

    for (guint i = 0; i < rows->len; i++)
        if (((const struct row *)rows->pdata[i])->edited == edited)
            g_ptr_array_add(chosen, rows->pdata[i]);
    if (chosen->len == 0)
        return true;
    add_remembered(&params, chosen, false);
    if (strcmp(statement, "pipeline/mark") == 0) {
        add_landings(&params, chosen);
        add_crowded_pages(&params, chosen);
    }
    g_autoptr(pg_result) result = db_query(db, statement, &params, err);

    *written += result ? (guint)result_int(result, 0, 0) : 0;
    return result != NULL;
}

static const char *finishing_statement(const struct flow *flow)
{
    return flow->settings->retention.processed_ms == 0 ? "pipeline/delete" : "pipeline/mark";
}

/* Nothing is lost: a row is marked or deleted only in a version whose content is what was acknowledged. If
 * some are no longer in the version last seen, those that are still ours are looked up, and tried again. */
static bool finish_chunk(struct db *db, const struct flow *flow, GPtrArray *chunk, struct error *err)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_ref(chunk);

    for (int pass = 0; rows->len > 0; pass++) {
        guint written = 0;

        if ((pass > 1 && !patience_pause(pass - 2, err)) ||
            !write_remembered(db, finishing_statement(flow), rows, false, &written, err) ||
            !write_remembered(db, "pipeline/send_again", rows, true, &written, err))
            return false;
        g_assert(written <= rows->len);
        if (written == rows->len)
            return true;
        g_autoptr(GPtrArray) found = relocate(db, flow, rows, err);
        if (!found)
            return false;
        g_ptr_array_unref(rows);
        rows = sorted_copy(found);
    }
    return true;
}

bool events_finish(struct db *db, const struct flow *flow, struct error *err)
{
    for (g_autoptr(GPtrArray) left = sorted_copy(flow->delivered); left->len > 0;) {
        g_autoptr(GPtrArray) chunk = take_chunk(left);

        if (!finish_chunk(db, flow, chunk, err))
            return false;
    }
    return true;
}

bool events_finish_once(struct db *db, const struct flow *flow, struct error *err)
{
    g_autoptr(GPtrArray) found = relocate(db, flow, flow->delivered, err);
    guint written = 0;

    return found && write_remembered(db, finishing_statement(flow), flow->delivered, false, &written, err);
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
            add_error(errors, row->delivery.reason);
            array_add_text(destinations, row->delivery.destination);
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
        g_autofree char *cause = reason_without_response(change->cause);

        add_error(causes, cause);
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
    return patience_execute(db, "pipeline/park", &params, err);
}
