#include "store/marked/row.h"

#include "relay/route.h"
#include "store/marked/branches.h"

#include <string.h>

#define YEAR_1_US INT64_C(-62135596800000000)
#define YEAR_2000_US INT64_C(946684800000000)
#define YEAR_10000_US INT64_C(253402300800000000)

/* Since 1970, and within the years that RFC 3339 can write, which "infinity" is not. */
static int64_t get_time_us(const pg_result *row, enum column column, int64_t otherwise_us)
{
    int64_t since_2000_us = result_int(row, 0, column);

    if (result_is_null(row, 0, column))
        return otherwise_us;
    return CLAMP(since_2000_us, YEAR_1_US - YEAR_2000_US, YEAR_10000_US - YEAR_2000_US - 1) + YEAR_2000_US;
}

/* Copies the value with the zero byte that follows it. */
static char *keep(const pg_result *row, enum column column, char **room)
{
    char *copy = *room;

    if (result_is_null(row, 0, column))
        return NULL;
    *room = mempcpy(copy, result_bytes(row, 0, column), (size_t)result_size(row, 0, column) + 1);
    return copy;
}

int64_t row_size(const pg_result *row)
{
    int64_t size = 0;

    for (int column = ID; column <= PAYLOAD_BYTES; column++)
        size += result_size(row, 0, column) + 1;
    return size;
}

void row_reject(struct delivery *delivery, char *reason)
{
    if (delivery->verdict == VERDICT_NONE)
        delivery->verdict = VERDICT_REJECTED;
    delivery->reason = reason;
}

struct delivery *row_read(const pg_result *row, const struct settings *settings)
{
    int64_t size = row_size(row);
    struct delivery *delivery = g_malloc(sizeof *delivery + (size_t)size);
    struct event *event = &delivery->event;
    enum column value = result_is_null(row, 0, PAYLOAD_BYTES) ? PAYLOAD : PAYLOAD_BYTES;
    int64_t created_at_us = get_time_us(row, CREATED_AT, 0);
    int64_t deliver_at_us = get_time_us(row, DELIVER_AT, YEAR_1_US);
    char *room = delivery->bytes;

    *delivery = (struct delivery){
        .reference = marked_read_reference(result_bytes(row, 0, REFERENCE)),
        .attempts = (int)result_int(row, 0, ATTEMPTS),
        .size = size,
        .due_us = MAX(created_at_us, deliver_at_us),
        .delayed_us = result_bool(row, 0, IS_DELAYED) ? deliver_at_us : 0,
        .verdict = result_bool(row, 0, IS_FOREIGN) ? VERDICT_LOCKED : VERDICT_NONE,
        .partition = -1,
        .offset = -1,
    };
    event->id = keep(row, ID, &room);
    event->event_type = keep(row, EVENT_TYPE, &room);
    event->topic = keep(row, TOPIC, &room);
    delivery->transaction = keep(row, TRANSACTION, &room);
    delivery->error = keep(row, ERROR, &room);
    event->key = keep(row, KEY, &room);
    event->headers = keep(row, HEADERS, &room);
    event->value = keep(row, value, &room);
    event->value_size = (size_t)result_size(row, 0, value);
    event->value_is_json = value == PAYLOAD && result_is_null(row, 0, PAYLOAD_IS_TEXT);
    event->created_at_us = created_at_us;
    if (!result_is_null(row, 0, DELIVERIES))
        branches_parse(delivery, result_text(row, 0, DELIVERIES));
    if (delivery->transaction && !*delivery->transaction) { /* as sql/batches/last_transaction.sql has it */
        delivery->transaction = NULL;
        delivery_expect_branches(delivery);
    }
    if (!result_is_null(row, 0, OVERSIZE))
        row_reject(delivery,
                   g_strdup_printf("the event is too large: %" G_GINT64_FORMAT
                                   " bytes, and publisher.max_event_size is %" G_GINT64_FORMAT,
                                   result_int(row, 0, OVERSIZE), settings->publisher.max_event_bytes));
    return delivery;
}

void row_bind_bounds(db_params *params, const struct marked *self, int64_t max_bytes, guint count)
{
    bind_int(params, "noted", self->noted);
    bind_int(params, "max_event_bytes", self->settings->publisher.max_event_bytes);
    /* A SQL_ASCII database cuts by bytes, and a broken character must lie beyond those that are hashed. */
    bind_int(params, "key_bytes", ROUTE_KEY_BYTES + 3);
    bind_int(params, "piece_bytes", max_bytes / count + 1);
    bind_int(params, "pieces", 2 * (int64_t)count);
}

bool row_may_be_at_fault(const struct error *err)
{
    return g_str_has_prefix(err->code, "22") || g_str_has_prefix(err->code, "54") ||
           g_str_has_prefix(err->code, "XX") || strcmp(err->code, "57014") == 0;
}
