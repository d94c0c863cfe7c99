/* Writers whose transactions commit in any order, and an operator who deals with failed events. */
#include "core/lane.h"
#include "world.h"

enum {
    SEQUENCE_GAP = 700000
}; /* wider than a scan looks at once */

static void spoil(struct world *world, struct record *record)
{
    if (world_one_in(world, 5))
        record->oversize = true;
    else
        record->refusals_left = 1 + world_pick(world, 4);
}

static void insert(struct world *world, const struct writer *writer)
{
    int number = world->record_count++;
    struct record *record = &world->records[number];

    world->sequence += world_one_in(world, 200) ? SEQUENCE_GAP : 1;
    *record = (struct record){
        .seq = world->sequence, .transaction = writer->transaction, .inserted_in = world->step};
    g_snprintf(record->id, sizeof record->id, "%d", number);
    record->destination = world_pick(world, DESTINATIONS);
    record->key = world_one_in(world, 12) ? NO_KEY : world_pick(world, world->climate.keys);
    record->partition = (record->key == NO_KEY ? number : record->key) % PARTITIONS;
    record->size =
        1 + world_pick(world, world_one_in(world, world->climate.large_row_odds) ? MAX_ROW_BYTES : 100);
    if (world_one_in(world, 30)) {
        record->deliver_at_ms = world->now_ms + world_pick(world, 2000);
        record->unordered = true;
    }
    if (world->weather.bad_events && world_one_in(world, world->climate.bad_event_odds))
        spoil(world, record);
}

void application_finish(struct world *world, struct writer *writer, bool commit)
{
    bool overtaken = false;

    for (int i = world->record_count; commit && i-- > 0;) {
        struct record *record = &world->records[i];

        overtaken |= record->arrivals > 0;
        if (record->transaction == writer->transaction) {
            record->committed_in = world->step;
            world->coverage->late_commits += overtaken;
        }
    }
    *writer = (struct writer){0};
}

void application_write(struct world *world)
{
    int number = world_pick(world, WRITERS);
    struct writer *writer = &world->writers[number];
    bool lingers = number == 0 && world->weather.long_transactions;

    if (!writer->transaction) {
        writer->transaction = ++world->transaction_count;
    } else if (world_one_in(world, 8)) {
        writer->prepared = true;
    } else if (world_one_in(world, lingers ? 20 : 1)) {
        application_finish(world, writer, !world_one_in(world, 10));
        return;
    }
    if (writer->prepared || (lingers && world_one_in(world, 2)))
        return;
    for (int rows = world_one_in(world, 8) ? 10 : 1; rows > 0 && world->record_count < MAX_RECORDS; rows--)
        insert(world, writer);
}

void application_list_holders(const struct world *world, GPtrArray *names)
{
    for (const struct writer *writer = world->writers; writer < world->writers + WRITERS; writer++)
        if (writer->transaction)
            g_ptr_array_add(names, g_strdup_printf("%c%d", writer->prepared ? HOLDER_PREPARED : '7',
                                                   writer->transaction));
    g_ptr_array_add(names, NULL);
}

/* Retries or cancels, and does what the table's trigger then does. */
void operator_resolve(struct world *world, struct record *record)
{
    int64_t released = LANE_HOT;

    for (guint i = 0; i < world->lanes->len; i++) {
        struct lane *lane = &g_array_index(world->lanes, struct lane, i);

        if (lane->held && lane->held_by == record->seq) {
            lane->held = false;
            lane->retry_at_ms = world->now_ms;
            released = lane->id;
        }
    }
    if (world_one_in(world, 3)) {
        record->status = EVENT_CANCELLED;
        record->lane = LANE_CANCELLED;
        record->unordered = true;
        return;
    }
    record->status = EVENT_PENDING;
    record->lane = released;
    record->attempts = record->own_faults = 0;
    record->oversize = false;
    if (released == LANE_HOT)
        record->seq = ++world->sequence;
}
