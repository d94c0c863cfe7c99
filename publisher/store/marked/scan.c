/* Reads new rows, in the order of their numbers. */
#include "store/marked/receipts.h"
#include "store/marked/row.h"

struct scanning {
    const struct settings *settings;
    struct scan *scan;
    bool has_head;
    bool is_cut; /* by its limit of numbers */
    int met;     /* events, and their bytes */
    int64_t bytes;
};

/* A row that was set aside shows its number twice. */
static void take_head(const pg_result *row, struct scanning *scanning)
{
    struct scan *scan = scanning->scan;
    int count = 0;

    scan->must_wake = result_is_null(row, 0, SEEN);
    g_ptr_array_set_size(scan->pauses, 0);
    for (struct element pause = {0}; result_next_element(row, PAUSES, &pause);)
        g_ptr_array_add(scan->pauses, g_strndup(pause.bytes, (gsize)pause.size));
    for (struct element seen = {0}; result_next_element(row, SEEN, &seen); count++) {
        int64_t number = result_decode_int(seen.bytes, seen.size);

        if (count == 0 || number != g_array_index(scan->seen, int64_t, scan->seen->len - 1))
            g_array_append_val(scan->seen, number);
    }
    scanning->has_head = true;
    scanning->is_cut = count == scan->limit || (scan->span && count > 0);
}

static void take_row(const pg_result *row, void *context)
{
    struct scanning *scanning = context;
    struct batch *batch = scanning->scan->batch;

    if (!scanning->has_head) {
        take_head(row, scanning);
        return;
    }
    if (scanning->bytes < batch->max_bytes)
        g_ptr_array_add(batch->deliveries, row_read(row, scanning->settings));
    scanning->bytes += row_size(row);
    scanning->met++;
}

static void bind_scan(db_params *params, const GArray *leases, const struct scan *scan)
{
    const struct position *position = scan->position;
    GString *firsts = bind_int_array(params, "firsts");
    GString *lasts = bind_int_array(params, "lasts");
    GString *long_ids = bind_int_array(params, "long_ids");

    for (guint i = 0; i < position->unread->len; i++) {
        array_add_int(firsts, range_at(position->unread, i)->first);
        array_add_int(lasts, range_at(position->unread, i)->last);
    }
    for (guint i = 0; i < position->long_ids->len; i++)
        array_add_int(long_ids, g_array_index(position->long_ids, int64_t, i));
    marked_bind_fence(params, leases);
    bind_int(params, "limit", scan->limit);
    bind_int(params, "span", scan->span);
    bind_int(params, "max_events", scan->batch->max_events);
}

static void take_reference(const pg_result *row, void *references)
{
    struct reference reference = marked_read_reference(result_bytes(row, 0, 0));

    g_array_append_val(references, reference);
}

/* One bad event stops nothing else: the row that a scan fails on is fetched alone, which says what is wrong
 * with it. A row of a segment is set aside for that. */
static bool read_first_alone(struct marked *self, const GArray *leases, db_params *params,
                             struct batch *batch, struct error *err)
{
    g_autoptr(GArray) first = g_array_new(FALSE, FALSE, sizeof(struct reference));

    if (!db_stream(self->db, "marked/first_new", params, take_reference, first, err))
        return false;
    if (first->len == 0)
        return true;
    struct delivery suspect = {.reference = g_array_index(first, struct reference, 0)};
    g_autoptr(GPtrArray) alone = g_ptr_array_new();

    for (guint i = 0; i < leases->len; i++)
        if (g_array_index(leases, struct lease, i).partition == suspect.reference.partition)
            suspect.lease = &g_array_index(leases, struct lease, i);
    g_ptr_array_add(alone, &suspect);
    if (!receipts_set_aside(self, alone, err))
        return false;
    g_array_index(first, struct reference, 0) = suspect.reference;
    return marked_fetch(self, first, batch, true, err);
}

static int64_t last_number(const GPtrArray *deliveries)
{
    return deliveries->len > 0 ? ((struct delivery *)deliveries->pdata[deliveries->len - 1])->reference.number
                               : INT64_MIN;
}

/* Nothing is lost: a scan says that it has reached a number only if no limit or failure can have kept back an
 * event up to there. The rows before one that fails the statement have come already. */
bool marked_scan(struct source *source, const GArray *leases, struct scan *scan, struct error *err)
{
    struct marked *self = marked_of(source);
    struct batch *batch = scan->batch;
    struct scanning scanning = {.settings = self->settings, .scan = scan};
    g_auto(db_params) params = {0};

    bind_scan(&params, leases, scan);
    row_bind_bounds(&params, self, batch->max_bytes, (guint)batch->max_events);
    bool is_whole = db_stream(self->db, "marked/scan", &params, take_row, &scanning, err);

    if (!is_whole && !(scanning.has_head && row_may_be_at_fault(err)))
        return false;
    batch->mean_bytes = scanning.bytes / MAX(scanning.met, 1);
    if (!is_whole && scanning.met == 0 && !read_first_alone(self, leases, &params, batch, err))
        return false;
    if (!is_whole || scanning.met == batch->max_events || scanning.bytes >= batch->max_bytes)
        scan->reached = last_number(batch->deliveries);
    else if (scanning.is_cut)
        scan->reached = g_array_index(scan->seen, int64_t, scan->seen->len - 1);
    else
        scan->reached = INT64_MAX;
    return true;
}
