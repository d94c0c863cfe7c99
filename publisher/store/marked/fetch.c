/* Fetches rows by their references, and finds the one that fails a statement. */
#include "store/marked/row.h"

#include <stdlib.h>
#include <string.h>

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

static void fill_slot(struct fetching *fetching, struct slot *slot, const pg_result *row)
{
    slot->is_met = true;
    if (fetching->count == 1 || fetching->bytes < fetching->max_bytes) {
        *slot->delivery = row_read(row, fetching->self->settings);
        (*slot->delivery)->reference = *slot->reference;
    }
    fetching->bytes += row_size(row);
    fetching->met++;
}

static void take_row(const pg_result *row, void *context)
{
    struct fetching *fetching = context;
    struct reference sought = marked_read_reference(result_bytes(row, 0, REFERENCE));
    struct slot *slot = bsearch(&(struct slot){.reference = &sought}, fetching->slots, fetching->count,
                                sizeof *slot, compare_slots);

    if (!slot)
        return;
    /* Several branches may want the same row. */
    while (slot > fetching->slots && compare_slots(slot - 1, slot) == 0)
        slot--;
    for (const struct slot *first = slot;
         slot < fetching->slots + fetching->count && compare_slots(slot, first) == 0; slot++)
        fill_slot(fetching, slot, row);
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
    row_bind_bounds(&params, fetching->self, fetching->max_bytes, count);
    bind_bool(&params, "as_stored", detail == DETAIL_NAMES_AS_STORED);
    fetching->slots = slots;
    fetching->count = count;
    return db_stream(fetching->self->db, detail == DETAIL_WHOLE ? "marked/fetch" : "marked/fetch_names",
                     &params, take_row, fetching, err);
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

    if (is_readable || *slot->delivery || !row_may_be_at_fault(err)) {
        delivery_free(names);
        return is_readable;
    }
    row_reject(*slot->delivery = names, g_strconcat("the event cannot be read: ", err->message, NULL));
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
        if (!row_may_be_at_fault(err))
            return false;
        for (guint i = next; i < count; i++)
            next = slots[i].is_met ? i + 1 : next;
        if (next < count && !fetch_suspect(fetching, &slots[next], whole, err))
            return false;
    }
    return true;
}

bool marked_fetch(struct marked *self, const GArray *references, struct batch *batch, bool whole,
                  struct error *err)
{
    guint count = MIN(references->len, (guint)batch->max_events);
    g_autofree struct delivery **deliveries = g_new0(struct delivery *, count);
    g_autofree struct slot *slots = g_new(struct slot, count);
    struct fetching fetching = {.self = self, .max_bytes = batch->max_bytes};
    struct slot first = {(struct reference *)references->data, deliveries, false};

    for (guint i = 0; i < count; i++)
        slots[i] = (struct slot){first.reference + i, &deliveries[i], false};
    qsort(slots, count, sizeof *slots, compare_slots);

    /* The first must not be crowded out for ever by later ones that lie before it. */
    bool done = fetch_slots(&fetching, slots, count, whole, err) &&
                (deliveries[0] || count == 1 || fetch_slots(&fetching, &first, 1, whole, err));

    for (guint i = 0; i < count; i++)
        if (done && deliveries[i] && batch->deliveries->len == i)
            g_ptr_array_add(batch->deliveries, deliveries[i]);
        else
            delivery_free(deliveries[i]);
    batch->mean_bytes = fetching.bytes / MAX(fetching.met, 1);
    return done;
}
