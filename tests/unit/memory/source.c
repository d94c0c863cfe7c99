/* relay/source.h over a table in memory, as plainly as it can be said. */
#include "parts.h"

#include "relay/route.h"

#include <string.h>

enum {
    TEXT_SIZE = 12
};

static const char *const names[BRANCHES] = {"", "a", "b", "c"};

struct reference refer_to(const struct row *row)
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

void write_progress(struct row *row, const struct delivery *delivery, enum event_status status)
{
    const GArray *branches = delivery->whole ? delivery->whole->branches : NULL;
    bool was_given = row->of[WHOLE].status != EVENT_PENDING && !row_has_failed_branch(row);
    bool is_routed[BRANCHES] = {false};
    enum event_status sum = EVENT_PROCESSED;

    row->of[branch_of(delivery)] = (struct progress){true, status, delivery->attempts, false, NULL};
    row->version++;
    if (!branches)
        return;
    for (guint i = 0; i < branches->len; i++)
        is_routed[branch_named(branch_at(branches, i)->destination)] = branch_at(branches, i)->is_routed;
    for (int branch = 1; branch < BRANCHES; branch++) {
        struct progress *progress = &row->of[branch];

        if (!is_routed[branch] && progress->status == EVENT_PENDING)
            *progress =
                (struct progress){.is_leased = progress->is_leased, .transaction = progress->transaction};
        progress->is_known |= is_routed[branch];
        if (progress->is_known && progress->status != EVENT_PROCESSED && sum != EVENT_FAILED)
            sum = progress->status;
    }
    if (sum == EVENT_PROCESSED || !(was_given || row->of[WHOLE].status == EVENT_CANCELLED))
        row->of[WHOLE].status = sum;
}

void list_pauses(const struct table *table, GPtrArray *pauses)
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

struct delivery *read_row(const struct table *table, const struct row *row)
{
    struct delivery *delivery = g_malloc(sizeof *delivery + 3 * TEXT_SIZE);

    *delivery = (struct delivery){.attempts = row->of[WHOLE].attempts,
                                  .size = ROW_BYTES,
                                  .delayed_us = row->deliver_ms > table->now_ms ? row->deliver_ms * 1000 : 0,
                                  .transaction = row->of[WHOLE].transaction};
    delivery->event = (struct event){.id = write_number(delivery, 0, row->id),
                                     .event_type = row->type,
                                     .key = row->key == NO_KEY ? NULL : write_number(delivery, 1, row->key),
                                     .value = write_number(delivery, 2, row->payload)};
    delivery->event.value_size = strlen(delivery->event.value);
    for (int i = 1; i < BRANCHES; i++) {
        struct branch *branch =
            row->of[i].is_known || row->of[i].transaction ? delivery_branch(delivery, names[i]) : NULL;

        if (branch)
            *branch =
                (struct branch){branch->destination, row->of[i].status, .attempts = row->of[i].attempts};
    }
    return delivery;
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

static bool is_open(const struct row *row)
{
    return row->of[WHOLE].status == EVENT_PENDING ||
           (row->of[WHOLE].status == EVENT_FAILED && row_has_failed_branch(row));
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
        if (is_open(slot->row) && slot->entries[WHOLE].state == ENTRY_NONE &&
            is_ours(table, leases, slot->row->partition))
            add_to(scan->batch, table, slot->row, refer_to(slot->row));
        if (is_full(scan->batch) || (int)scan->seen->len == scan->limit)
            scan->reached = number;
    }
}

static void scan_span(struct table *table, const GArray *leases, struct scan *scan)
{
    int64_t first = range_at(scan->position->unread, 0)->first;
    int64_t last = first + scan->span - 1;

    scan_range(table, leases, scan, (struct range){first, last});
    scan->reached = MIN(scan->reached, last);
    g_array_append_val(g_array_set_size(scan->seen, 0), last);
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
    if (scan->span && !scan->must_wake)
        scan_span(table, leases, scan);
    for (guint i = 0; !scan->span && !scan->must_wake && i < position->unread->len; i++)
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

static bool read_branches(struct source *source, const GPtrArray *events, struct error *err)
{
    struct table *table = table_of(source);

    if (!is_reachable(table, err))
        return false;
    for (guint i = 0; i < events->len; i++) {
        const struct slot *slot = table_slot(table, ((struct delivery *)events->pdata[i])->reference.number);

        for (int branch = 1; branch < BRANCHES; branch++) {
            if (slot->entries[branch].state != ENTRY_NONE)
                delivery_branch(events->pdata[i], names[branch])->has_entry = true;
            if (slot->row->of[branch].transaction)
                delivery_branch(events->pdata[i], names[branch])->transaction =
                    g_strdup(slot->row->of[branch].transaction);
        }
    }
    return is_reachable(table, err);
}

static bool is_edited(const struct row *row, const struct delivery *delivery)
{
    return row->payload != g_ascii_strtoll(delivery->event.value, NULL, 10) ||
           row->type != delivery->event.event_type;
}

/* Another branch may have written to the row. */
static bool is_free(const struct table *table, const struct delivery *delivery)
{
    const struct row *row = delivery->reference.is_branch
                                ? row_in(table_slot(table, delivery->reference.number))
                                : unchanged_row(table, &delivery->reference);

    return row && !is_edited(row, delivery) && row_status(row, branch_of(delivery)) == EVENT_PENDING &&
           !row->locker && holds(table, delivery->lease);
}

static bool lease(struct source *source, const GPtrArray *deliveries, const char *transaction,
                  GPtrArray *refused, struct error *err)
{
    struct table *table = table_of(source);
    g_autoptr(GPtrArray) granted = g_ptr_array_new();

    if (!is_reachable(table, err))
        return false;
    for (guint i = 0; i < deliveries->len; i++)
        g_ptr_array_add(is_free(table, deliveries->pdata[i]) ? granted : refused, deliveries->pdata[i]);
    for (guint i = 0; i < granted->len && (!transaction || granted->len == deliveries->len); i++) {
        struct delivery *delivery = granted->pdata[i];
        struct row *row = table_slot(table, delivery->reference.number)->row;
        struct progress *progress = &row->of[branch_of(delivery)];

        progress->is_leased = true;
        progress->transaction = transaction ? g_intern_string(transaction) : progress->transaction;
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

    if (row && row->of[WHOLE].status != EVENT_PROCESSED) {
        if (row->locker)
            return false;
        delivery->is_edited = is_edited(row, delivery);
        slot->has_notice |= delivery->is_edited && delivery->reference.is_branch;
        if (delivery->is_edited)
            table_renumber(table, row);
        else
            write_progress(row, delivery, EVENT_PROCESSED);
        delivery->leaves_event_open = row->of[WHOLE].status != EVENT_PROCESSED;
    }
    if (delivery->reference.is_dead_letter)
        slot->has_notice = true;
    else if (delivery->has_entry)
        remove_entry(table, entry_of(table, delivery));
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

static void close_source(struct source *source)
{
    g_free(source);
}

struct source *memory_source_open(struct table *table, const struct settings *settings)
{
    struct memory_source self = {{open_partition, store_position, scan, fetch, read_branches, lease, mark,
                                  memory_park, memory_find_waiting, memory_review, memory_scan_waiting,
                                  memory_explain, close_source},
                                 table,
                                 settings};

    return g_memdup2(&self, sizeof self);
}
