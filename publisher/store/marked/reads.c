/* Finds new rows, and fetches rows as deliveries. */
#include "store/marked/parts.h"

#include "relay/route.h"

#include <stdlib.h>
#include <string.h>

/* The columns of sql/marked/fetch.sql. */
enum column {
    VERSION,
    ATTEMPTS,
    IS_FOREIGN,
    CREATED_AT,
    DELIVER_AT,
    IS_DELAYED,
    ID,
    EVENT_TYPE,
    TOPIC,
    TRANSACTION,
    KEY,
    HEADERS,
    PAYLOAD,
    PAYLOAD_BYTES,
    PAYLOAD_IS_TEXT,
    OVERSIZE,
};

#define YEAR_1_US INT64_C(-62135596800000000)
#define YEAR_2000_US INT64_C(946684800000000)
#define YEAR_10000_US INT64_C(253402300800000000)

static void take_scan(const pg_result *result, void *context)
{
    struct scan *scan = context;
    const char *pauses = result_bytes(result, 0, 1);
    const char *numbers = result_bytes(result, 0, 2);
    const char *references = result_bytes(result, 0, 3);

    scan->must_wake = result_bool(result, 0, 0);
    g_ptr_array_set_size(scan->pauses, 0);
    for (int at = 0; at < result_size(result, 0, 1); at += (int)strlen(pauses + at) + 1)
        g_ptr_array_add(scan->pauses, g_strdup(pauses + at));
    g_array_set_size(scan->seen, (guint)result_size(result, 0, 2) / sizeof(int64_t));
    for (guint i = 0; i < scan->seen->len; i++)
        g_array_index(scan->seen, int64_t, i) =
            result_decode_int(numbers + i * sizeof(int64_t), sizeof(int64_t));
    g_array_set_size(scan->events, (guint)result_size(result, 0, 3) / REFERENCE_SIZE);
    for (guint i = 0; i < scan->events->len; i++)
        g_array_index(scan->events, struct reference, i) =
            marked_read_reference(references + (size_t)i * REFERENCE_SIZE);
}

bool marked_scan(struct source *source, const GArray *leases, struct scan *scan, struct error *err)
{
    const struct position *position = scan->position;
    g_auto(db_params) params = {0};
    GString *firsts = bind_int_array(&params, "firsts");
    GString *lasts = bind_int_array(&params, "lasts");
    GString *long_ids = bind_int_array(&params, "long_ids");

    for (guint i = 0; i < position->unread->len; i++) {
        array_add_int(firsts, range_at(position->unread, i)->first);
        array_add_int(lasts, range_at(position->unread, i)->last);
    }
    for (guint i = 0; i < position->long_ids->len; i++)
        array_add_int(long_ids, g_array_index(position->long_ids, int64_t, i));
    marked_bind_fence(&params, leases);
    bind_int(&params, "limit", scan->limit);
    return db_stream(marked_of(source)->db, "marked/scan", &params, take_scan, scan, err);
}

/* Since 1970, and within the years that RFC 3339 can write, which "infinity" is not. */
static int64_t get_time_us(const pg_result *result, enum column column, int64_t otherwise_us)
{
    int64_t since_2000_us = result_int(result, 0, column);

    if (result_is_null(result, 0, column))
        return otherwise_us;
    return CLAMP(since_2000_us, YEAR_1_US - YEAR_2000_US, YEAR_10000_US - YEAR_2000_US - 1) + YEAR_2000_US;
}

/* Copies the value with the zero byte that follows it. */
static char *keep(const pg_result *result, enum column column, char **room)
{
    char *copy = *room;

    if (result_is_null(result, 0, column))
        return NULL;
    *room = mempcpy(copy, result_bytes(result, 0, column), (size_t)result_size(result, 0, column) + 1);
    return copy;
}

static struct delivery *new_delivery(const pg_result *result, int64_t size, const struct reference *reference)
{
    struct delivery *delivery = g_malloc(sizeof *delivery + (size_t)size);
    struct event *event = &delivery->event;
    enum column value = result_is_null(result, 0, PAYLOAD_BYTES) ? PAYLOAD : PAYLOAD_BYTES;
    int64_t created_at_us = get_time_us(result, CREATED_AT, 0);
    int64_t deliver_at_us = get_time_us(result, DELIVER_AT, YEAR_1_US);
    char *room = delivery->bytes;

    *delivery = (struct delivery){
        .reference = *reference,
        .attempts = (int)result_int(result, 0, ATTEMPTS),
        .size = size,
        .due_us = MAX(created_at_us, deliver_at_us),
        .delayed_us = result_bool(result, 0, IS_DELAYED) ? deliver_at_us : 0,
        .verdict = result_bool(result, 0, IS_FOREIGN) ? VERDICT_LOCKED : VERDICT_NONE,
        .partition = -1,
        .offset = -1,
    };
    event->id = keep(result, ID, &room);
    event->event_type = keep(result, EVENT_TYPE, &room);
    event->topic = keep(result, TOPIC, &room);
    delivery->transaction = keep(result, TRANSACTION, &room);
    event->key = keep(result, KEY, &room);
    event->headers = keep(result, HEADERS, &room);
    event->value = keep(result, value, &room);
    event->value_size = (size_t)result_size(result, 0, value);
    event->value_is_json = value == PAYLOAD && result_is_null(result, 0, PAYLOAD_IS_TEXT);
    event->created_at_us = created_at_us;
    return delivery;
}

/* A row that is being fetched. They are sorted by version, and so in the order in which they come. */
struct slot {
    const struct reference *reference;
    struct delivery **delivery;
    bool is_met;
};

struct fetching {
    struct marked *self;
    int64_t max_bytes;
    struct slot *slots; /* of the statement that runs */
    guint count;
    int64_t bytes; /* of all rows that were met */
    int64_t met;
};

static int compare_slots(const void *one, const void *other)
{
    return memcmp(((const struct slot *)one)->reference->version,
                  ((const struct slot *)other)->reference->version, VERSION_SIZE);
}

static void reject(struct delivery *delivery, char *reason)
{
    if (delivery->verdict == VERDICT_NONE)
        delivery->verdict = VERDICT_REJECTED;
    delivery->reason = reason;
}

static void take_row(const pg_result *result, void *context)
{
    struct fetching *fetching = context;
    struct reference sought;
    int64_t size = 0;

    memcpy(sought.version, result_bytes(result, 0, VERSION), VERSION_SIZE);
    struct slot *slot = bsearch(&(struct slot){.reference = &sought}, fetching->slots, fetching->count,
                                sizeof *slot, compare_slots);

    if (!slot)
        return;
    for (int column = ID; column <= PAYLOAD_BYTES; column++)
        size += result_size(result, 0, column) + 1;
    slot->is_met = true;
    if (fetching->count == 1 || fetching->bytes < fetching->max_bytes)
        *slot->delivery = new_delivery(result, size, slot->reference);
    fetching->bytes += size;
    fetching->met++;
    if (*slot->delivery && !result_is_null(result, 0, OVERSIZE))
        reject(*slot->delivery, g_strdup_printf("the event is too large: %" G_GINT64_FORMAT
                                                " bytes, and publisher.max_event_size is %" G_GINT64_FORMAT,
                                                result_int(result, 0, OVERSIZE),
                                                fetching->self->settings->publisher.max_event_bytes));
}

enum detail {
    DETAIL_WHOLE,
    DETAIL_NAMES,
    DETAIL_NAMES_AS_STORED,
};

static bool run(struct fetching *fetching, struct slot *slots, guint count, enum detail detail,
                struct error *err)
{
    g_auto(db_params) params = {0};
    GString *tids = bind_tid_array(&params, "tids");

    for (guint i = 0; i < count; i++)
        array_add_bytes(tids, slots[i].reference->version, TID_SIZE);
    bind_int(&params, "max_event_bytes", fetching->self->settings->publisher.max_event_bytes);
    /* A SQL_ASCII database cuts by bytes, and a broken character must lie beyond those that are hashed. */
    bind_int(&params, "key_bytes", ROUTE_KEY_BYTES + 3);
    bind_int(&params, "piece_bytes", fetching->max_bytes / count + 1);
    bind_int(&params, "limit", 2 * (int64_t)count);
    bind_bool(&params, "as_stored", detail == DETAIL_NAMES_AS_STORED);
    fetching->slots = slots;
    fetching->count = count;
    return db_stream(fetching->self->db, detail == DETAIL_WHOLE ? "marked/fetch" : "marked/fetch_names",
                     &params, take_row, fetching, err);
}

/* Bad data, a limit of the server's, damage, or too much time. */
static bool may_be_the_rows_fault(const struct error *err)
{
    return g_str_has_prefix(err->code, "22") || g_str_has_prefix(err->code, "54") ||
           g_str_has_prefix(err->code, "XX") || strcmp(err->code, "57014") == 0;
}

static bool fetch_names(struct fetching *fetching, struct slot *slot, struct error *err)
{
    if (run(fetching, slot, 1, DETAIL_NAMES, err))
        return true;
    if (!g_str_has_prefix(err->code, "22") || !run(fetching, slot, 1, DETAIL_NAMES_AS_STORED, err))
        return false;
    const struct event *event = *slot->delivery ? &(*slot->delivery)->event : &(struct event){0};
    const char *names[] = {event->id, event->event_type, event->topic, event->key};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        for (const char *at = names[i]; at && !g_utf8_validate(at, -1, &at);)
            *(char *)at = '?';
    return true;
}

/* One bad event stops nothing else: a row is blamed only if the server returns its names, and then fails
 * again to return it whole, and alone. It is then an event that is rejected, and holds its stream as any
 * other would. */
static bool fetch_suspect(struct fetching *fetching, struct slot *slot, bool whole, struct error *err)
{
    if (!fetch_names(fetching, slot, err))
        return false;
    if (!whole || !*slot->delivery)
        return true;
    struct delivery *names = g_steal_pointer(slot->delivery);
    bool is_readable = run(fetching, slot, 1, DETAIL_WHOLE, err);

    if (is_readable || *slot->delivery || !may_be_the_rows_fault(err)) {
        delivery_free(names);
        return is_readable;
    }
    reject(*slot->delivery = names, g_strconcat("the event cannot be read: ", err->message, NULL));
    return true;
}

/* The rows before the one that fails a statement have come already, so the first that has not is the suspect.
 */
static bool fetch_slots(struct fetching *fetching, struct slot *slots, guint count, bool whole,
                        struct error *err)
{
    for (guint next = 0; next < count; next++) {
        if (run(fetching, slots + next, count - next, whole ? DETAIL_WHOLE : DETAIL_NAMES, err))
            return true;
        if (!may_be_the_rows_fault(err))
            return false;
        for (guint i = next; i < count; i++)
            next = slots[i].is_met ? i + 1 : next;
        if (next < count && !fetch_suspect(fetching, &slots[next], whole, err))
            return false;
    }
    return true;
}

bool marked_fetch(struct marked *self, struct fetch *fetch, bool whole, struct error *err)
{
    g_autofree struct delivery **deliveries = g_new0(struct delivery *, fetch->count);
    g_autofree struct slot *slots = g_new(struct slot, fetch->count);
    struct fetching fetching = {.self = self, .max_bytes = fetch->max_bytes};
    struct slot first = {fetch->references, deliveries, false};

    for (guint i = 0; i < fetch->count; i++)
        slots[i] = (struct slot){&fetch->references[i], &deliveries[i], false};
    qsort(slots, fetch->count, sizeof *slots, compare_slots);

    /* The first must not be crowded out for ever by later ones that lie before it. */
    bool done = fetch_slots(&fetching, slots, fetch->count, whole, err) &&
                (deliveries[0] || fetch->count == 1 || fetch_slots(&fetching, &first, 1, whole, err));

    for (guint i = 0; i < fetch->count; i++)
        if (done && deliveries[i] && fetch->deliveries->len == i)
            g_ptr_array_add(fetch->deliveries, deliveries[i]);
        else
            delivery_free(deliveries[i]);
    fetch->mean_bytes = fetching.bytes / MAX(fetching.met, 1);
    return done;
}
