#include "store/marked/reads.h"

#include "store/query.h"

#include <string.h>

/* The columns of sql/pipeline/read.sql. */
enum column {
    SCAN,
    SEQ,
    VERSION,
    STATUS,
    ATTEMPTS,
    OFF_LIMITS,
    CREATED_AT,
    DELIVER_AT,
    NOW, /* only if deliver_at is still to come */
    OVERSIZE,
    EXTRA_WEIGHT,
    ID,
    EVENT_TYPE,
    TOPIC,
    TRANSACTION,
    KEY,
    HEADERS,
    PAYLOAD,
    PAYLOAD_BYTES,
    PAYLOAD_IS_TEXT,
};

#define YEAR_1_US INT64_C(-62135596800000000)
#define YEAR_2000_US INT64_C(946684800000000)
#define YEAR_10000_US INT64_C(253402300800000000)

/* NULL is 0. */
static int64_t get_int(const pg_result *result, enum column column)
{
    int32_t narrow = 0;
    int64_t wide;

    if (result_size(result, 0, column) == sizeof wide) {
        memcpy(&wide, result_bytes(result, 0, column), sizeof wide);
        return GINT64_FROM_BE(wide);
    }
    memcpy(&narrow, result_bytes(result, 0, column), (size_t)result_size(result, 0, column));
    return GINT32_FROM_BE(narrow);
}

/* Since 1970, and within the years that RFC 3339 can write, which "infinity" is not. */
static int64_t get_time_us(const pg_result *result, enum column column, int64_t otherwise_us)
{
    if (result_is_null(result, 0, column))
        return otherwise_us;
    int64_t since_2000_us = get_int(result, column);
    return CLAMP(since_2000_us, YEAR_1_US - YEAR_2000_US, YEAR_10000_US - YEAR_2000_US - 1) + YEAR_2000_US;
}

/* Copies the value with the zero byte that libpq puts after it. */
static const char *keep(const pg_result *result, enum column column, char **room)
{
    char *copy = *room;

    if (result_is_null(result, 0, column))
        return NULL;
    *room = mempcpy(copy, result_bytes(result, 0, column), (size_t)result_size(result, 0, column) + 1);
    return copy;
}

static void fill_content(struct row *row, const pg_result *result)
{
    struct event *event = &row->delivery.event;
    enum column value = result_is_null(result, 0, PAYLOAD_BYTES) ? PAYLOAD : PAYLOAD_BYTES;
    char *room = row->bytes;

    event->id = keep(result, ID, &room);
    event->event_type = keep(result, EVENT_TYPE, &room);
    event->topic = keep(result, TOPIC, &room);
    row->transaction = keep(result, TRANSACTION, &room);
    event->key = keep(result, KEY, &room);
    event->headers = keep(result, HEADERS, &room);
    event->value = keep(result, value, &room);
    event->value_size = (size_t)result_size(result, 0, value);
    event->value_is_json = value == PAYLOAD && result_is_null(result, 0, PAYLOAD_IS_TEXT);
}

static void fill_times(struct row *row, const pg_result *result)
{
    int64_t now_us = get_time_us(result, NOW, INT64_MAX);
    int64_t created_at_us = get_time_us(result, CREATED_AT, 0);
    int64_t deliver_at_us = get_time_us(result, DELIVER_AT, YEAR_1_US);

    row->delivery.event.created_at_us = created_at_us;
    row->due_us = MAX(created_at_us, deliver_at_us);
    row->delay_ms = deliver_at_us > now_us ? (deliver_at_us - now_us) / 1000 + 1 : 0;
}

static void take_row(const pg_result *result, void *context)
{
    struct read *read = context;
    int scan = (int)get_int(result, SCAN) - 1;
    int64_t size = 0;

    for (int column = ID; column <= PAYLOAD_BYTES; column++)
        size += result_size(result, 0, column) + 1;
    if (!read_count(read, scan, size, get_int(result, EXTRA_WEIGHT)))
        return;
    struct row *row = g_malloc(sizeof *row + (size_t)size);

    *row = (struct row){
        .delivery = {.partition = -1, .offset = -1},
        .scan = scan,
        .seq = get_int(result, SEQ),
        .status = (enum event_status)get_int(result, STATUS),
        .attempts = (int)get_int(result, ATTEMPTS),
        .size = size,
        .oversize = get_int(result, OVERSIZE),
        .off_limits = *result_bytes(result, 0, OFF_LIMITS),
    };
    memcpy(row->version, result_bytes(result, 0, VERSION), sizeof row->version);
    fill_content(row, result);
    fill_times(row, result);
    g_ptr_array_add(read->rows, row);
}

bool reads_run(struct db *db, struct read *read, int64_t max_event_bytes, struct error *err)
{
    g_auto(db_params) params = {0};
    GString *partitions = params_int_array(&params);
    GString *tokens = params_int_array(&params);
    GString *lanes = params_int_array(&params);
    GString *after = params_int_array(&params);
    GString *upto = params_int_array(&params);
    GString *limits = params_int_array(&params);
    GString *in_memory = params_int_array(&params);

    for (guint i = 0; i < read->scans->len; i++) {
        const struct scan *scan = &g_array_index(read->scans, struct scan, i);

        array_add_int(partitions, scan->partition->number);
        array_add_int(tokens, scan->partition->token);
        array_add_int(lanes, scan->lane);
        array_add_int(after, scan->after);
        array_add_int(upto, scan->upto);
        array_add_int(limits, scan->limit);
    }
    for (guint i = 0; i < read->in_memory->len; i++)
        array_add_int(in_memory, g_array_index(read->in_memory, int64_t, i));
    params_int(&params, read->max_rows);
    params_int(&params, max_event_bytes);
    GString *pauses = params_text_array(&params);

    for (guint i = 0; i < read->pauses->len; i++)
        array_add_text(pauses, read->pauses->pdata[i]);
    params_int(&params, read->weight_bytes);
    return db_stream(db, "pipeline/read", &params, take_row, read, err);
}
