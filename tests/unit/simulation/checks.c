#include "world.h"

#include <stdlib.h>

void check_failed(const char *what, const struct row *row)
{
    g_printerr("%s, at %" G_GINT64_FORMAT " ms\n", what, world.table.now_ms);
    if (row)
        for (int branch = 0; branch < BRANCHES; branch++)
            g_printerr("row %d, branch %d: number %d, type %s, key %d, status %d, attempts %d, entry %d\n",
                       row->id, branch, (int)row->number, row->type, row->key, row->of[branch].status,
                       row->of[branch].attempts,
                       table_slot(&world.table, row->number)->entries[branch].state);
    abort();
}

/* The destination that the event, or that branch of it, has had all along; else 0. */
static int destination_of(const struct row *row, int branch)
{
    if ((*row->type == 'f') == (branch == WHOLE))
        return 0;
    int destination = branch == WHOLE ? *row->type : 'a' + branch - 1;

    if (destination != 'b')
        return destination;
    return world.changes_routes || (world.merges_topics && branch != WHOLE) ? 0
           : world.merges_topics                                            ? 'a'
                                                                            : 'b';
}

/* Where routes change, events of the type "b" have still been one stream all along. */
static bool is_same_stream(const struct row *one, int its_branch, const struct row *other, int branch)
{
    bool are_both_b = *one->type == 'b' && *other->type == 'b' && its_branch == WHOLE;
    int destination = destination_of(one, its_branch);

    return one->key == other->key && one->key != NO_KEY &&
           (are_both_b || (destination && destination == destination_of(other, branch)));
}

/* Order: what was committed before an event was inserted, or inserted before it by its own transaction,
 * arrives first. */
static void check_order(const struct row *row, int branch)
{
    int64_t transaction = world.history[row->id].transaction;

    for (int id = 0; id < row->id; id++) {
        const struct history *earlier = &world.history[id];
        bool is_before =
            earlier->committed_before <= row->id || (transaction && earlier->transaction == transaction);

        for (int its = 0; is_before && !earlier->is_withdrawn && !row_at(id)->is_gone && its < BRANCHES;
             its++)
            if (!earlier->of[its].arrivals && !earlier->of[its].may_be_passed &&
                is_same_stream(row_at(id), its, row, branch))
                check_failed("order: an event was overtaken", row_at(id));
    }
}

void check_arrival(const struct delivery *delivery)
{
    const struct row *row = row_of(delivery);
    const struct history *history = &world.history[row->id];
    struct fate *fate = fate_of(delivery);
    bool is_exactly_once = world.is_exactly_once && !delivery->route->url;

    if (history->committed_before == G_MAXINT || (history->is_withdrawn && !fate->may_repeat))
        check_failed("phantom: an event arrived that was not committed, or was withdrawn", row);
    if (row->deliver_ms > world.table.now_ms)
        check_failed("a delayed event arrived early", row);
    if (*delivery->destination == 'd' && fate->refusals < delivery->route->max_attempts)
        check_failed("a dead letter had attempts left", row);
    if (fate->arrivals > 0 && (is_exactly_once || !fate->may_repeat))
        check_failed("duplicate without a cause", row);
    if (fate->arrivals++ == 0)
        check_order(row, (int)(fate - history->of));
}

static bool is_unread(const struct row *row)
{
    const GArray *unread = world.table.partitions[row->partition].unread;

    for (guint i = 0; i < unread->len; i++)
        if (range_at(unread, i)->first <= row->number && row->number <= range_at(unread, i)->last)
            return true;
    return false;
}

static void check_branch(const struct row *row, int branch)
{
    const struct entry *entries = table_slot(&world.table, row->number)->entries;
    struct fate *fate = &world.history[row->id].of[branch];
    enum event_status status = row_status(row, branch);
    bool is_wanted = *row->type == 'f' ? destination_of(row, branch) != 0 : branch == WHOLE;

    if (row->of[branch].attempts > fate->refusals)
        check_failed("waiting has cost an attempt", row);
    if (is_wanted && status == EVENT_PROCESSED && !fate->arrivals)
        check_failed("lost: an event was marked, but never arrived", row);
    if (row->is_gone || status == EVENT_PROCESSED)
        return;
    if (is_wanted && status == EVENT_PENDING && entries[WHOLE].state == ENTRY_NONE &&
        entries[branch].state == ENTRY_NONE && !is_unread(row))
        check_failed("lost: the partition's next owner would not find an event", row);
    fate->may_be_passed |= status == EVENT_FAILED && world.on_failure == ON_FAILURE_CONTINUE;
    fate->may_repeat |= row->locker && fate->arrivals; /* its mark may be given up */
}

void check_table(void)
{
    for (guint id = 0; id < world.table.rows->len; id++)
        for (int branch = 0; branch < (*row_at(id)->type == 'f' ? BRANCHES : 1); branch++)
            check_branch(row_at(id), branch);
}

void check_memory(const struct instance *instance)
{
    int sharers = world.fans_out ? BRANCHES - 1 : 1;

    if ((int64_t)relay_state(instance->relay).in_memory * ROW_BYTES >
        instance->settings.publisher.max_in_flight_bytes * sharers)
        check_failed("a relay has more in memory than publisher.max_in_flight", NULL);
}

const struct row *first_unfinished_row(void)
{
    for (guint id = 0; id < world.table.rows->len; id++) {
        const struct row *row = row_at(id);

        if (!row->is_gone &&
            (row->of[WHOLE].status == EVENT_PENDING || row->of[WHOLE].status == EVENT_FAILED))
            return row;
    }
    return world.table.entries->len > 0 ? ((const struct entry *)world.table.entries->pdata[0])->slot->row
                                        : NULL;
}
