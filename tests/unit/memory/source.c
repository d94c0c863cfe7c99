/* relay/source.h over a table in memory, as plainly as it can be said. */
#include "table.h"

#include "relay/route.h"

#include <string.h>

enum {
    TEXT_SIZE = 12,
    LOCKED_MS = 250,
};

struct memory_source {
    struct source source;
    struct table *table;
    const struct settings *settings;
};

static struct table *table_of(struct source *source)
{
    return ((struct memory_source *)source)->table;
}

static const struct settings *settings_of(struct source *source)
{
    return ((struct memory_source *)source)->settings;
}

/* Each call begins and ends with this, so it may fail before its effect or after it. */
static bool is_reachable(const struct table *table, struct error *err)
{
    return !table->disturb || !table->disturb() || error_set(err, ERROR_UNAVAILABLE, "connection lost");
}

static bool holds(const struct table *table, const struct lease *lease)
{
    return table->partitions[lease->partition].token == lease->token;
}

static bool is_ours(const struct table *table, const GArray *leases, int partition)
{
    for (guint i = 0; i < leases->len; i++)
        if (g_array_index(leases, struct lease, i).token == table->partitions[partition].token)
            return true;
    return false;
}

/* NULL unless a committed row has this number now. */
static struct row *row_in(const struct slot *slot)
{
    return slot->row->number == slot->number && !slot->row->writer && !slot->row->is_gone ? slot->row : NULL;
}

static struct row *pending_row_in(const struct slot *slot)
{
    return row_in(slot) && slot->row->status == EVENT_PENDING ? slot->row : NULL;
}

static struct reference refer_to(const struct row *row)
{
    struct reference reference = {.number = row->number, .identity = row->id, .partition = row->partition};

    memcpy(reference.version, &row->version, sizeof row->version);
    return reference;
}

static struct row *unchanged_row(const struct table *table, const struct reference *reference)
{
    struct row *row = row_in(table_slot(table, reference->number));

    return row && memcmp(reference->version, &row->version, sizeof row->version) == 0 ? row : NULL;
}

static void remove_entry(struct table *table, struct slot *slot)
{
    if (slot->state != ENTRY_NONE)
        g_ptr_array_remove(table->entries, slot);
    slot->state = ENTRY_NONE;
    slot->stream = 0;
}

static void end_lease(struct row *row)
{
    row->is_leased = false;
    row->transaction = NULL;
    row->version++;
}

static void list_pauses(const struct table *table, GPtrArray *pauses)
{
    g_ptr_array_set_size(pauses, 0);
    if (table->pause)
        g_ptr_array_add(pauses, g_strdup(table->pause));
}

static char *write_number(struct delivery *delivery, int field, int number)
{
    char *text = delivery->bytes + field * TEXT_SIZE;

    g_snprintf(text, TEXT_SIZE, "%d", number);
    return text;
}

static struct delivery *read_row(const struct table *table, const struct row *row)
{
    struct delivery *delivery = g_malloc(sizeof *delivery + 3 * TEXT_SIZE);

    *delivery = (struct delivery){.attempts = row->attempts,
                                  .size = ROW_BYTES,
                                  .delayed_us = row->deliver_ms > table->now_ms ? row->deliver_ms * 1000 : 0,
                                  .transaction = row->transaction};
    delivery->event = (struct event){.id = write_number(delivery, 0, row->id),
                                     .event_type = row->type,
                                     .key = row->key == NO_KEY ? NULL : write_number(delivery, 1, row->key),
                                     .value = write_number(delivery, 2, row->payload)};
    delivery->event.value_size = strlen(delivery->event.value);
    return delivery;
}

static void move_hold(struct source *source, struct slot *slot)
{
    const struct settings *settings = settings_of(source);
    g_autofree struct delivery *hold = read_row(table_of(source), slot->row);
    g_autoptr(event_router) router = router_new(settings);

    slot->destination = g_intern_string(target_at(router_route(router, &hold->event), 0)->destination);
    slot->stream = route_stream(slot->row->partition, slot->destination, &hold->event);
}

static void fit_to_routes(struct source *source, int partition)
{
    struct table *table = table_of(source);
    g_autoptr(GArray) unparked = ranges_new();

    for (guint i = table->entries->len; i-- > 0;) {
        struct slot *slot = table->entries->pdata[i];

        if (slot->row->partition == partition && slot->state == ENTRY_HOLDING)
            move_hold(source, slot);
        if (slot->row->partition == partition && slot->state == ENTRY_WAITING) {
            g_array_append_vals(unparked, &(struct range){slot->number, slot->number}, 1);
            remove_entry(table, slot);
        }
    }
    ranges_add(table->partitions[partition].unread, unparked);
    table->partitions[partition].routes = route_fingerprint(settings_of(source));
}

static bool open_partition(struct source *source, const struct lease *lease, bool reroute, GArray *unread,
                           struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    if (holds(table, lease) &&
        (reroute || table->partitions[lease->partition].routes != route_fingerprint(settings_of(source))))
        fit_to_routes(source, lease->partition);
    ranges_add(unread, table->partitions[lease->partition].unread);
    return is_reachable(table, err);
}

static bool store_position(struct source *source, const GArray *leases, const GArray *unread,
                           struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    for (int i = 0; i < PARTITIONS; i++)
        if (is_ours(table, leases, i))
            ranges_add(g_array_set_size(table->partitions[i].unread, 0), unread);
    return is_reachable(table, err);
}

static bool is_full(const struct batch *batch)
{
    return (int)batch->deliveries->len == batch->max_events ||
           batch->deliveries->len * ROW_BYTES >= batch->max_bytes;
}

static void add_to(struct batch *batch, const struct table *table, const struct row *row,
                   struct reference reference)
{
    struct delivery *delivery = read_row(table, row);

    delivery->reference = reference;
    g_ptr_array_add(batch->deliveries, delivery);
    batch->mean_bytes = ROW_BYTES;
}

static void scan_range(struct table *table, const GArray *leases, struct scan *scan, struct range range)
{
    table->scan_cost++;
    for (int64_t number = range.first; number <= MIN(range.last, table->slots->len); number++) {
        const struct slot *slot = table_slot(table, number);

        if (!row_in(slot) || (int)scan->seen->len == scan->limit)
            continue;
        table->scan_cost++;
        g_array_append_val(scan->seen, number);
        if (scan->reached != INT64_MAX)
            continue;
        if (pending_row_in(slot) && slot->state == ENTRY_NONE && is_ours(table, leases, slot->row->partition))
            add_to(scan->batch, table, slot->row, refer_to(slot->row));
        if (is_full(scan->batch) || (int)scan->seen->len == scan->limit)
            scan->reached = number;
    }
}

static bool scan(struct source *source, const GArray *leases, struct scan *scan, struct error *err)
{
    const struct position *position = scan->position;
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    list_pauses(table, scan->pauses);
    scan->reached = INT64_MAX;
    for (guint i = 0; i < position->long_ids->len; i++)
        scan->must_wake |= !table_is_holder(table, g_array_index(position->long_ids, int64_t, i));
    for (guint i = 0; !scan->must_wake && i < position->unread->len; i++)
        scan_range(table, leases, scan, *range_at(position->unread, i));
    return is_reachable(table, err);
}

static bool fetch(struct source *source, const GArray *references, struct batch *batch, struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    for (guint i = 0; i < references->len && !is_full(batch); i++) {
        const struct reference *reference = &g_array_index(references, struct reference, i);

        if (!unchanged_row(table, reference))
            break;
        add_to(batch, table, unchanged_row(table, reference), *reference);
    }
    return is_reachable(table, err);
}

static bool lease(struct source *source, const GPtrArray *deliveries, const char *transaction,
                  GPtrArray *refused, struct error *err)
{
    struct table *table = table_of(source);
    g_autoptr(GPtrArray) granted = g_ptr_array_new();

    if (!is_reachable(table, err))
        return false;
    for (guint i = 0; i < deliveries->len; i++) {
        struct delivery *delivery = deliveries->pdata[i];
        const struct row *row = unchanged_row(table, &delivery->reference);
        bool is_free = row && row->status == EVENT_PENDING && !row->locker && holds(table, delivery->lease);

        g_ptr_array_add(is_free ? granted : refused, delivery);
    }
    for (guint i = 0; i < granted->len && (!transaction || granted->len == deliveries->len); i++) {
        struct delivery *delivery = granted->pdata[i];
        struct row *row = table_slot(table, delivery->reference.number)->row;

        row->is_leased = true;
        row->transaction = transaction ? g_intern_string(transaction) : row->transaction;
        row->version++;
        memcpy(delivery->reference.version, &row->version, sizeof row->version);
    }
    return is_reachable(table, err);
}

/* Returns false if the row is locked. */
static bool mark_one(struct table *table, struct delivery *delivery)
{
    struct slot *slot = table_slot(table, delivery->reference.number);
    struct row *row = row_in(slot);

    if (row && row->status != EVENT_PROCESSED) {
        if (row->locker)
            return false;
        delivery->is_edited = row->payload != g_ascii_strtoll(delivery->event.value, NULL, 10) ||
                              row->type != delivery->event.event_type;
        if (delivery->is_edited)
            table_renumber(table, row);
        else
            row->status = EVENT_PROCESSED;
        end_lease(row);
    }
    if (delivery->has_entry)
        remove_entry(table, slot);
    return true;
}

static bool mark(struct source *source, const GPtrArray *deliveries, GPtrArray *refused, struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    for (guint i = 0; i < deliveries->len; i++) {
        struct delivery *delivery = deliveries->pdata[i];

        if (holds(table, delivery->lease) && !mark_one(table, delivery))
            g_ptr_array_add(refused, delivery);
    }
    return is_reachable(table, err);
}

static void park_one(struct table *table, const struct delivery *delivery)
{
    const struct wait *wait = &delivery->wait;
    struct slot *slot = table_slot(table, delivery->reference.number);
    struct row *row = slot->row->locker ? NULL : pending_row_in(slot);
    bool is_new = slot->state == ENTRY_NONE;

    if (row && (wait->is_charged || (delivery->may_be_leased && !wait->stays))) {
        row->attempts = wait->is_charged ? delivery->attempts : row->attempts;
        row->status = wait->is_given_up ? EVENT_FAILED : EVENT_PENDING;
        slot->has_notice |= wait->is_given_up && !wait->holds;
        end_lease(row);
    }
    if (is_new)
        g_ptr_array_add(table->entries, slot);
    if (is_new && wait->is_delayed) {
        slot->state = ENTRY_DELAYED;
        slot->due_ms = delivery->delayed_us / 1000;
    } else if (is_new || (wait->is_first && slot->state == ENTRY_WAITING)) {
        slot->state = row && wait->holds ? ENTRY_HOLDING : ENTRY_WAITING;
        slot->stream = delivery->stream_id;
        slot->destination = g_intern_string(delivery->destination);
        slot->cause = g_intern_string(wait->cause);
        slot->due_ms = wait->is_first && wait->retry_ms > 0 ? table->now_ms + wait->retry_ms : 0;
    }
}

static bool park(struct source *source, const GPtrArray *deliveries, struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    for (guint i = 0; i < deliveries->len; i++)
        if (holds(table, ((const struct delivery *)deliveries->pdata[i])->lease))
            park_one(table, deliveries->pdata[i]);
    return is_reachable(table, err);
}

static bool find_waiting(struct source *source, const GPtrArray *deliveries, bool *waits, struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    for (guint i = 0; i < deliveries->len; i++)
        for (guint j = 0; j < table->entries->len; j++)
            waits[i] |= ((const struct slot *)table->entries->pdata[j])->stream ==
                        ((const struct delivery *)deliveries->pdata[i])->stream_id;
    return is_reachable(table, err);
}

static void apply_notice(struct table *table, struct slot *slot)
{
    const struct row *row = row_in(slot);

    if (slot->state == ENTRY_HOLDING && pending_row_in(slot)) {
        slot->state = ENTRY_WAITING;
        slot->due_ms = 0;
        slot->cause = NULL;
    }
    if (!row || row->status != (slot->state == ENTRY_HOLDING ? EVENT_FAILED : EVENT_PENDING))
        remove_entry(table, slot);
    if (slot->stream && slot->is_rerouted)
        table->partitions[slot->row->partition].routes = 0;
    slot->has_notice = slot->is_rerouted = false;
}

static void bring_up_to_date(struct table *table, struct slot *slot, struct review *review)
{
    struct reference reference = {.number = slot->number, .identity = slot->row->id};

    if (slot->has_notice && !g_hash_table_contains(review->in_memory, &reference))
        apply_notice(table, slot);
    if (slot->has_notice)
        review->next_ms = MIN(review->next_ms, LOCKED_MS);
    if (slot->state != ENTRY_DELAYED)
        return;
    if (slot->due_ms > table->now_ms || slot->row->locker) {
        review->next_ms =
            MIN(review->next_ms, slot->due_ms > table->now_ms ? slot->due_ms - table->now_ms : LOCKED_MS);
        return;
    }
    if (pending_row_in(slot))
        table_renumber(table, slot->row);
    remove_entry(table, slot);
    review->has_released = true;
}

static int by_turn(const void *one, const void *other)
{
    const struct slot *a = *(struct slot *const *)one;
    const struct slot *b = *(struct slot *const *)other;

    return (int)(a->due_ms != b->due_ms ? a->due_ms - b->due_ms : a->number - b->number);
}

/* The first entry of each of our streams that is not held, by time and then by number. */
static GPtrArray *list_heads(const struct table *table, const GArray *leases)
{
    g_autoptr(GHashTable) streams = g_hash_table_new(g_int64_hash, g_int64_equal);
    GPtrArray *heads = g_ptr_array_new();

    for (guint i = 0; i < table->entries->len; i++) {
        struct slot *slot = table->entries->pdata[i];

        if (is_ours(table, leases, slot->row->partition) && g_hash_table_add(streams, &slot->stream) &&
            slot->state == ENTRY_WAITING)
            g_ptr_array_add(heads, slot);
    }
    g_ptr_array_sort(heads, by_turn);
    return heads;
}

static bool is_in(const struct queue *queue, const struct slot *head)
{
    return head->row->partition == queue->partition && (head->due_ms > 0) == queue->is_retry &&
           strcmp(head->destination, queue->destination) == 0;
}

static void add_to_queues(GArray *queues, const struct slot *head)
{
    for (guint i = 0; i < queues->len; i++) {
        if (is_in(&g_array_index(queues, struct queue, i), head)) {
            g_array_index(queues, struct queue, i).numbers.last = head->number;
            return;
        }
    }
    struct queue queue = {.partition = head->row->partition,
                          .destination = g_strdup(head->destination),
                          .is_retry = head->due_ms > 0,
                          .cause = g_strdup(head->cause),
                          .numbers = {head->number, head->number}};

    g_array_append_val(queues, queue);
}

static bool review(struct source *source, const GArray *leases, struct review *review, struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    review->next_ms = INT64_MAX;
    list_pauses(table, review->pauses);
    for (guint i = 0; i < table->slots->len; i++) {
        struct slot *slot = table->slots->pdata[i];

        if ((slot->state == ENTRY_NONE && !slot->has_notice) || !is_ours(table, leases, slot->row->partition))
            continue;
        bring_up_to_date(table, slot, review);
        review->has_streams |= slot->stream != 0;
    }
    g_autoptr(GPtrArray) heads = list_heads(table, leases);

    for (guint i = 0; i < heads->len; i++) {
        const struct slot *head = heads->pdata[i];

        if (head->due_ms > table->now_ms)
            review->next_ms = MIN(review->next_ms, head->due_ms - table->now_ms);
        else
            add_to_queues(review->queues, head);
    }
    for (int i = 0; i < PARTITIONS; i++)
        if (is_ours(table, leases, i) &&
            table->partitions[i].routes != route_fingerprint(settings_of(source)))
            g_array_append_val(review->misrouted, i);
    return is_reachable(table, err);
}

static void take_stream(const struct table *table, int64_t stream, int most, GArray *events)
{
    int taken = 0;

    for (guint i = 0; i < table->entries->len; i++) {
        struct slot *slot = table->entries->pdata[i];

        if (slot->stream != stream)
            continue;
        if (taken > 0)
            g_array_index(events, struct reference, events->len - 1).is_last = false;
        if (taken++ == most || slot->state != ENTRY_WAITING || slot->due_ms > table->now_ms)
            return;
        if (!pending_row_in(slot)) {
            slot->has_notice = true;
            return;
        }
        struct reference reference = refer_to(slot->row);

        reference.stream = stream;
        reference.is_last = true;
        g_array_append_val(events, reference);
    }
}

static void take_queue(const struct table *table, const struct queue *queue, const GPtrArray *heads,
                       const GArray *busy, GArray *events)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    bool backwards = queue->newest_first && !queue->is_retry;

    for (guint i = 0; i < heads->len && (int)chosen->len < queue->limit; i++) {
        struct slot *head = heads->pdata[backwards ? heads->len - 1 - i : i];
        bool fits = is_in(queue, head) && head->due_ms <= table->now_ms &&
                    (queue->is_retry || backwards || head->number >= queue->from);

        for (guint j = 0; fits && j < busy->len; j++)
            fits = g_array_index(busy, int64_t, j) != head->stream;
        if (fits)
            g_ptr_array_add(chosen, head);
    }
    for (guint i = 0; i < chosen->len; i++)
        take_stream(table, ((const struct slot *)chosen->pdata[i])->stream,
                    MIN(queue->limit / (int)chosen->len, queue->stream_limit), events);
}

static bool scan_waiting(struct source *source, const GArray *leases, const GArray *queues,
                         const GArray *busy_streams, GArray *events, struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    g_autoptr(GPtrArray) heads = list_heads(table, leases);

    for (guint i = 0; i < queues->len; i++)
        take_queue(table, &g_array_index(queues, struct queue, i), heads, busy_streams, events);
    return is_reachable(table, err);
}

static bool explain(struct source *source, const GArray *leases, const struct queue *queue, const char *cause,
                    struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    g_autoptr(GPtrArray) heads = list_heads(table, leases);

    for (guint i = 0; i < heads->len; i++) {
        if (is_in(queue, heads->pdata[i])) {
            ((struct slot *)heads->pdata[i])->cause = g_intern_string(cause);
            break;
        }
    }
    return is_reachable(table, err);
}

static void close_source(struct source *source)
{
    g_free(source);
}

struct source *memory_source_open(struct table *table, const struct settings *settings)
{
    struct memory_source self = {{open_partition, store_position, scan, fetch, lease, mark, park,
                                  find_waiting, review, scan_waiting, explain, close_source},
                                 table,
                                 settings};

    return g_memdup2(&self, sizeof self);
}
