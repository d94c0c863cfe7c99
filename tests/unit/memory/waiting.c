/* The waiting table of the source in memory. */
#include "parts.h"

#include "relay/route.h"

#include <string.h>

static struct row *pending_row_of(const struct entry *entry)
{
    struct row *row = row_in(entry->slot);

    return row && row_status(row, entry->branch) == EVENT_PENDING ? row : NULL;
}

static int partition_in(const struct entry *entry)
{
    return entry->slot->row->partition;
}

void remove_entry(struct table *table, struct entry *entry)
{
    if (entry->state != ENTRY_NONE)
        g_ptr_array_remove(table->entries, entry);
    *entry = (struct entry){.slot = entry->slot, .branch = entry->branch};
}

/* A branch has only ever lost its destination here, and not been given another. */
static void move_hold(struct source *source, struct entry *entry)
{
    g_autoptr(event_router) router = router_new(settings_of(source));
    struct delivery *hold = read_row(table_of(source), entry->slot->row);

    hold->reference = (struct reference){.partition = partition_in(entry), .stream = entry->stream};
    const char *name = delivery_new_destination(hold, router_route(router, &hold->event));

    if (name && entry->branch == WHOLE) {
        entry->destination = g_intern_string(name);
        entry->stream = route_stream(partition_in(entry), name, &hold->event);
    }
    delivery_free(hold);
}

void fit_to_routes(struct source *source, int partition)
{
    struct table *table = table_of(source);
    g_autoptr(GArray) unparked = ranges_new();

    for (guint i = table->entries->len; i-- > 0;) {
        struct entry *entry = table->entries->pdata[i];

        if (partition_in(entry) != partition)
            continue;
        if (entry->state == ENTRY_HOLDING)
            move_hold(source, entry);
        if (entry->state == ENTRY_WAITING || entry->branch != WHOLE)
            g_array_append_vals(unparked, &(struct range){entry->slot->number, entry->slot->number}, 1);
        if (entry->state == ENTRY_WAITING)
            remove_entry(table, entry);
    }
    ranges_add(table->partitions[partition].unread, unparked);
    table->partitions[partition].routes = route_fingerprint(settings_of(source));
}

static void park_one(struct table *table, const struct delivery *delivery)
{
    const struct wait *wait = &delivery->wait;
    struct entry *entry = entry_of(table, delivery);
    struct row *row = entry->slot->row->locker ? NULL : pending_row_of(entry);
    bool is_new = entry->state == ENTRY_NONE;

    if (row && wait->is_charged) {
        write_progress(row, delivery, wait->is_given_up ? EVENT_FAILED : EVENT_PENDING);
        entry->slot->has_notice |= wait->is_given_up && !wait->holds;
    } else if (row && delivery->may_be_leased && !wait->stays) {
        row->of[entry->branch].is_leased = false;
        row->of[entry->branch].transaction = NULL;
        row->version++;
    }
    if (is_new)
        g_ptr_array_add(table->entries, entry);
    if (is_new && wait->is_delayed) {
        entry->state = ENTRY_DELAYED;
        entry->due_ms = delivery->delayed_us / 1000;
    } else if (is_new || (wait->is_first && entry->state == ENTRY_WAITING)) {
        entry->state = row && wait->holds ? ENTRY_HOLDING : ENTRY_WAITING;
        entry->stream = delivery->stream_id;
        entry->destination = g_intern_string(wait->dead_letter_topic ?: delivery->bound_for);
        entry->is_dead_letter = wait->dead_letter_topic != NULL;
        entry->cause = g_intern_string(wait->cause);
        entry->due_ms = wait->is_first && wait->retry_ms > 0 ? table->now_ms + wait->retry_ms : 0;
    }
}

bool memory_park(struct source *source, const GPtrArray *deliveries, struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    for (guint i = 0; i < deliveries->len; i++)
        if (holds(table, ((const struct delivery *)deliveries->pdata[i])->lease))
            park_one(table, deliveries->pdata[i]);
    return is_reachable(table, err);
}

bool memory_find_waiting(struct source *source, const GPtrArray *deliveries, bool *waits, struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    for (guint i = 0; i < deliveries->len; i++)
        for (guint j = 0; j < table->entries->len; j++)
            waits[i] |= ((const struct entry *)table->entries->pdata[j])->stream ==
                        ((const struct delivery *)deliveries->pdata[i])->stream_id;
    return is_reachable(table, err);
}

static void apply_notice(struct table *table, struct entry *entry)
{
    const struct row *row = row_in(entry->slot);
    enum event_status status = row ? row_status(row, entry->branch) : EVENT_PROCESSED;

    if (status == EVENT_PENDING && entry->state == ENTRY_FAILED) {
        g_ptr_array_remove(table->entries, entry);
        g_ptr_array_add(table->entries, entry);
        entry->stream = entry->left_stream;
    }
    if (status == EVENT_PENDING && (entry->state == ENTRY_HOLDING || entry->state == ENTRY_FAILED)) {
        entry->state = ENTRY_WAITING;
        entry->due_ms = 0;
        entry->cause = NULL;
    } else if (status == EVENT_FAILED && entry->state == ENTRY_WAITING && entry->branch != WHOLE) {
        entry->state = ENTRY_FAILED;
        entry->left_stream = entry->stream;
        entry->stream = 0;
    } else if (status != (entry->state == ENTRY_HOLDING || entry->state == ENTRY_FAILED ? EVENT_FAILED
                                                                                        : EVENT_PENDING)) {
        remove_entry(table, entry);
    }
    if (entry->stream && entry->slot->is_rerouted)
        table->partitions[partition_in(entry)].routes = 0;
}

static gboolean has_number(void *reference, void *unused G_GNUC_UNUSED, void *number)
{
    const struct reference *in_memory = reference;

    return in_memory->number == *(const int64_t *)number && !in_memory->is_branch;
}

static void apply_notices(struct table *table, struct slot *slot, struct review *review)
{
    if (g_hash_table_find(review->in_memory, has_number, &slot->number)) {
        review->next_ms = MIN(review->next_ms, LOCKED_MS);
        return;
    }
    for (int branch = 0; branch < BRANCHES; branch++)
        if (slot->entries[branch].state != ENTRY_NONE)
            apply_notice(table, &slot->entries[branch]);
    slot->has_notice = slot->is_rerouted = false;
}

static void release_if_due(struct table *table, struct entry *entry, struct review *review)
{
    if (entry->due_ms > table->now_ms || entry->slot->row->locker) {
        review->next_ms =
            MIN(review->next_ms, entry->due_ms > table->now_ms ? entry->due_ms - table->now_ms : LOCKED_MS);
        return;
    }
    if (pending_row_of(entry))
        table_renumber(table, entry->slot->row);
    remove_entry(table, entry);
    review->has_released = true;
}

static int by_turn(const void *one, const void *other)
{
    const struct entry *a = *(struct entry *const *)one;
    const struct entry *b = *(struct entry *const *)other;

    return (int)(a->due_ms != b->due_ms ? a->due_ms - b->due_ms : a->slot->number - b->slot->number);
}

/* The first entry of each of our streams that is not held, by time and then by number. */
static GPtrArray *list_heads(const struct table *table, const GArray *leases)
{
    g_autoptr(GHashTable) streams = g_hash_table_new(g_int64_hash, g_int64_equal);
    GPtrArray *heads = g_ptr_array_new();

    for (guint i = 0; i < table->entries->len; i++) {
        struct entry *entry = table->entries->pdata[i];

        if (is_ours(table, leases, partition_in(entry)) && g_hash_table_add(streams, &entry->stream) &&
            entry->state == ENTRY_WAITING)
            g_ptr_array_add(heads, entry);
    }
    g_ptr_array_sort(heads, by_turn);
    return heads;
}

static bool is_in(const struct queue *queue, const struct entry *head)
{
    return partition_in(head) == queue->partition && (head->due_ms > 0) == queue->is_retry &&
           strcmp(head->destination, queue->destination) == 0;
}

static void add_to_queues(GArray *queues, const struct entry *head)
{
    for (guint i = 0; i < queues->len; i++) {
        if (is_in(&g_array_index(queues, struct queue, i), head)) {
            g_array_index(queues, struct queue, i).numbers.last = head->slot->number;
            return;
        }
    }
    struct queue queue = {.partition = partition_in(head),
                          .destination = g_strdup(head->destination),
                          .is_retry = head->due_ms > 0,
                          .cause = g_strdup(head->cause),
                          .numbers = {head->slot->number, head->slot->number}};

    g_array_append_val(queues, queue);
}

bool memory_review(struct source *source, const GArray *leases, struct review *review, struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    review->next_ms = INT64_MAX;
    list_pauses(table, review->pauses);
    for (guint i = 0; i < table->slots->len; i++) {
        struct slot *slot = table->slots->pdata[i];

        if (slot->has_notice && is_ours(table, leases, slot->row->partition))
            apply_notices(table, slot, review);
        if (slot->entries[WHOLE].state == ENTRY_DELAYED && is_ours(table, leases, slot->row->partition))
            release_if_due(table, &slot->entries[WHOLE], review);
    }
    for (guint i = 0; i < table->entries->len; i++)
        review->has_streams |= ((const struct entry *)table->entries->pdata[i])->stream &&
                               is_ours(table, leases, partition_in(table->entries->pdata[i]));
    g_autoptr(GPtrArray) heads = list_heads(table, leases);

    for (guint i = 0; i < heads->len; i++) {
        const struct entry *head = heads->pdata[i];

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
        struct entry *entry = table->entries->pdata[i];

        if (entry->stream != stream)
            continue;
        if (taken > 0)
            g_array_index(events, struct reference, events->len - 1).is_last = false;
        if (taken++ == most || entry->state != ENTRY_WAITING || entry->due_ms > table->now_ms)
            return;
        if (!pending_row_of(entry)) {
            entry->slot->has_notice = true;
            return;
        }
        struct reference reference = refer_to(entry->slot->row);

        reference.stream = stream;
        reference.is_last = true;
        reference.is_branch = entry->branch != WHOLE;
        reference.is_dead_letter = entry->is_dead_letter;
        g_array_append_val(events, reference);
    }
}

static void take_queue(const struct table *table, const struct queue *queue, const GPtrArray *heads,
                       const GArray *busy, GArray *events)
{
    g_autoptr(GPtrArray) chosen = g_ptr_array_new();
    bool backwards = queue->newest_first && !queue->is_retry;

    for (guint i = 0; i < heads->len && (int)chosen->len < queue->limit; i++) {
        struct entry *head = heads->pdata[backwards ? heads->len - 1 - i : i];
        bool fits = is_in(queue, head) && head->due_ms <= table->now_ms &&
                    (queue->is_retry || backwards || head->slot->number >= queue->from);

        for (guint j = 0; fits && j < busy->len; j++)
            fits = g_array_index(busy, int64_t, j) != head->stream;
        if (fits)
            g_ptr_array_add(chosen, head);
    }
    for (guint i = 0; i < chosen->len; i++)
        take_stream(table, ((const struct entry *)chosen->pdata[i])->stream,
                    MIN(queue->limit / (int)chosen->len, queue->stream_limit), events);
}

bool memory_scan_waiting(struct source *source, const GArray *leases, const GArray *queues,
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

bool memory_explain(struct source *source, const GArray *leases, const struct queue *queue, const char *cause,
                    struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    g_autoptr(GPtrArray) heads = list_heads(table, leases);

    for (guint i = 0; i < heads->len; i++) {
        if (is_in(queue, heads->pdata[i])) {
            ((struct entry *)heads->pdata[i])->cause = g_intern_string(cause);
            break;
        }
    }
    return is_reachable(table, err);
}
