#include "world.h"

#include <stdlib.h>

void check_failed(const char *what, const struct row *row)
{
    g_printerr("%s, at %" G_GINT64_FORMAT " ms\n", what, world.table.now_ms);
    if (row)
        g_printerr("row %d: number %d, type %s, key %d, status %d, attempts %d, entry %d\n", row->id,
                   (int)row->number, row->type, row->key, row->status, row->attempts,
                   table_slot(&world.table, row->number)->state);
    abort();
}

/* Where routes change, only events of one type are sure to have been one stream all along. */
static bool is_same_stream(const struct row *one, const struct row *other)
{
    bool are_merged =
        world.merges_topics && !world.changes_routes && *one->type != 'c' && *other->type != 'c';

    return one->key == other->key && one->key != NO_KEY && (*one->type == *other->type || are_merged);
}

/* Order: what was committed before an event was inserted, or inserted before it by its own transaction,
 * arrives first. */
static void check_order(const struct row *row)
{
    int64_t transaction = world.history[row->id].transaction;

    for (int id = 0; id < row->id; id++) {
        const struct history *earlier = &world.history[id];

        if (!earlier->arrivals && !earlier->may_be_passed && !row_at(id)->is_gone &&
            is_same_stream(row_at(id), row) &&
            (earlier->committed_before <= row->id || (transaction && earlier->transaction == transaction)))
            check_failed("order: an event was overtaken", row_at(id));
    }
}

void check_arrival(const struct delivery *delivery)
{
    const struct row *row = row_of(delivery);
    struct history *history = &world.history[row->id];
    bool is_exactly_once = world.is_exactly_once && !delivery->route->url;

    if (history->committed_before == G_MAXINT || (history->is_withdrawn && !history->may_repeat))
        check_failed("phantom: an event arrived that was not committed, or was withdrawn", row);
    if (row->deliver_ms > world.table.now_ms)
        check_failed("a delayed event arrived early", row);
    if (history->arrivals > 0 && (is_exactly_once || !history->may_repeat))
        check_failed("duplicate without a cause", row);
    if (history->arrivals++ == 0)
        check_order(row);
}

static bool is_unread(const struct row *row)
{
    const GArray *unread = world.table.partitions[row->partition].unread;

    for (guint i = 0; i < unread->len; i++)
        if (range_at(unread, i)->first <= row->number && row->number <= range_at(unread, i)->last)
            return true;
    return false;
}

void check_table(void)
{
    for (guint id = 0; id < world.table.rows->len; id++) {
        const struct row *row = row_at(id);
        struct history *history = &world.history[id];

        if (row->attempts > history->refusals)
            check_failed("waiting has cost an attempt", row);
        if (row->status == EVENT_PROCESSED && !history->arrivals)
            check_failed("lost: an event was marked, but never arrived", row);
        if (row->is_gone || row->status == EVENT_PROCESSED)
            continue;
        enum entry_state entry = table_slot(&world.table, row->number)->state;

        if (row->status == EVENT_PENDING && entry == ENTRY_NONE && !is_unread(row))
            check_failed("lost: the partition's next owner would not find an event", row);
        history->may_be_passed |= row->status == EVENT_FAILED && world.on_failure == ON_FAILURE_CONTINUE;
        history->may_repeat |= row->locker && history->arrivals; /* its mark may be given up */
    }
}

void check_memory(const struct instance *instance)
{
    if ((int64_t)relay_state(instance->relay).in_memory * ROW_BYTES >
        instance->settings.publisher.max_in_flight_bytes)
        check_failed("a relay has more in memory than publisher.max_in_flight", NULL);
}

const struct row *first_unfinished_row(void)
{
    for (guint id = 0; id < world.table.rows->len; id++) {
        const struct row *row = row_at(id);

        if (!row->is_gone && (row->status == EVENT_PENDING || row->status == EVENT_FAILED ||
                              table_slot(&world.table, row->number)->state != ENTRY_NONE))
            return row;
    }
    return NULL;
}
