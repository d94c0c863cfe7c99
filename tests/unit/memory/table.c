/* The application's side, and what the triggers of schema/005_triggers.sql do for it. */
#include "table.h"

void table_init(struct table *table)
{
    *table = (struct table){.now_ms = 1000000,
                            .rows = g_ptr_array_new_with_free_func(g_free),
                            .slots = g_ptr_array_new_with_free_func(g_free),
                            .entries = g_ptr_array_new(),
                            .holders = g_array_new(FALSE, FALSE, sizeof(struct holder))};
    for (int i = 0; i < PARTITIONS; i++)
        ranges_append(table->partitions[i].unread = ranges_new(), 1, INT64_MAX);
}

void table_destroy(struct table *table)
{
    g_ptr_array_unref(table->rows);
    g_ptr_array_unref(table->slots);
    g_ptr_array_unref(table->entries);
    g_array_unref(table->holders);
    for (int i = 0; i < PARTITIONS; i++)
        g_array_unref(table->partitions[i].unread);
}

int64_t table_begin(struct table *table)
{
    return ++table->last_id;
}

void table_end(struct table *table, int64_t transaction, bool commits)
{
    for (guint i = 0; i < table->rows->len; i++) {
        struct row *row = table->rows->pdata[i];

        if (row->locker == transaction)
            row->locker = 0;
        if (row->writer == transaction) {
            row->writer = 0;
            row->is_gone = !commits;
        }
    }
    for (guint i = table->holders->len; i-- > 0;)
        if (g_array_index(table->holders, struct holder, i).id == transaction)
            g_array_remove_index(table->holders, i);
}

bool table_is_holder(const struct table *table, int64_t transaction)
{
    for (guint i = 0; i < table->holders->len; i++)
        if (g_array_index(table->holders, struct holder, i).id == transaction)
            return true;
    return false;
}

void table_renumber(struct table *table, struct row *row)
{
    struct slot *slot = g_new(struct slot, 1);

    *slot = (struct slot){.number = table->slots->len + 1, .row = row};
    for (int branch = 0; branch < BRANCHES; branch++) {
        slot->entries[branch] = (struct entry){.slot = slot, .branch = branch};
        row->of[branch].transaction = NULL;
        row->of[branch].is_leased = false;
    }
    g_ptr_array_add(table->slots, slot);
    row->number = slot->number;
    row->version++;
}

struct row *table_insert(struct table *table, int64_t transaction, int key, const char *type)
{
    struct row *row = g_new(struct row, 1);
    struct holder holder = {.id = transaction};
    int id = (int)table->rows->len;

    *row = (struct row){.id = id,
                        .key = key,
                        .partition = (key == NO_KEY ? id : key) % PARTITIONS,
                        .type = type,
                        .writer = transaction};
    g_ptr_array_add(table->rows, row);
    table_renumber(table, row);
    g_snprintf(holder.name, sizeof holder.name, "%" G_GINT64_FORMAT, transaction);
    if (transaction && !table_is_holder(table, transaction))
        g_array_append_val(table->holders, holder);
    return row;
}

bool row_has_failed_branch(const struct row *row)
{
    for (int branch = 1; branch < BRANCHES; branch++)
        if (row->of[branch].status == EVENT_FAILED)
            return true;
    return false;
}

enum event_status row_status(const struct row *row, int branch)
{
    enum event_status whole = row->of[WHOLE].status;
    bool is_given = whole != EVENT_PENDING && !(whole == EVENT_FAILED && row_has_failed_branch(row));

    return is_given && row->of[branch].status != EVENT_PROCESSED ? whole : row->of[branch].status;
}

bool row_is_leased(const struct row *row)
{
    for (int branch = 0; branch < BRANCHES; branch++)
        if (row->of[branch].is_leased)
            return true;
    return false;
}

static void retry(struct table *table, struct row *row)
{
    const struct entry *entries = table_slot(table, row->number)->entries;
    bool keeps_number = row->of[WHOLE].status == EVENT_FAILED &&
                        (entries[WHOLE].state == ENTRY_HOLDING || row_has_failed_branch(row));

    for (int branch = 0; branch < BRANCHES; branch++) {
        if (branch != WHOLE && row->of[branch].status != EVENT_FAILED)
            continue;
        keeps_number &= branch == WHOLE || entries[branch].state != ENTRY_NONE;
        row->of[branch] = (struct progress){0};
    }
    if (!keeps_number)
        table_renumber(table, row);
}

void table_change(struct table *table, struct row *row, enum change change)
{
    struct slot *slot = table_slot(table, row->number);

    g_assert(!row->writer && !row->locker);
    row->version++;
    slot->has_notice |= change != CHANGE_PAYLOAD;
    switch (change) {
    case CHANGE_RETRY:
        retry(table, row);
        break;
    case CHANGE_CANCEL:
        row->of[WHOLE].status = EVENT_CANCELLED;
        break;
    case CHANGE_DELETE:
        row->is_gone = true;
        break;
    case CHANGE_PAYLOAD:
        row->payload++;
        break;
    case CHANGE_TYPE:
        row->type = "edited";
        slot->is_rerouted = true;
        break;
    }
}

struct lease table_grant(struct table *table, int partition)
{
    return (struct lease){partition, table->partitions[partition].token = ++table->last_id};
}
