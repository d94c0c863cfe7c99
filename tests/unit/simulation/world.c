#include "world.h"

enum {
    SETTLE_MS = 60000
};

struct world world;

struct row *world_insert(int64_t transaction)
{
    static const char *const types[] = {"a", "a", "b", "c", "f", "f"};
    int key = pick(10) == 0 ? NO_KEY : pick(world.keys);
    struct row *row = table_insert(&world.table, transaction, key, types[pick(world.fans_out ? 6 : 4)]);

    g_assert(row->id < MAX_ROWS);
    if (strikes(FAULT_DELAY, 20))
        row->deliver_ms = world.table.now_ms + pick(3000);
    world.history[row->id] = (struct history){.transaction = transaction,
                                              .committed_before = transaction ? G_MAXINT : row->id + 1};
    for (int branch = 0; branch < BRANCHES; branch++)
        world.history[row->id].of[branch] = (struct fate){.is_bad = strikes(FAULT_BAD_EVENT, 40),
                                                          .is_too_bad = pick(3) == 0,
                                                          .may_be_passed = row->deliver_ms > 0};
    return row;
}

void world_end(int64_t transaction, bool commits)
{
    table_end(&world.table, transaction, commits);
    for (guint id = 0; commits && id < world.table.rows->len; id++)
        if (world.history[id].transaction == transaction)
            world.history[id].committed_before = (int)world.table.rows->len;
}

/* One of the last rows, if it is committed and not locked. */
static struct row *pick_row(int among)
{
    int count = (int)world.table.rows->len;
    struct row *row = count > 0 ? row_at(count - 1 - pick(MIN(count, among))) : NULL;

    return row && !row->writer && !row->locker && !row->is_gone ? row : NULL;
}

static void run_application(void)
{
    struct open_transaction *open = &world.transactions[pick(TRANSACTIONS)];

    if (open->id && world.table.now_ms >= open->end_ms) {
        world_end(open->id, open->commits);
        open->id = 0;
    } else if (!open->id && pick(8) == 0) {
        open->id = table_begin(&world.table);
        open->end_ms = world.table.now_ms + pick(strikes(FAULT_LONG_TRANSACTION, 10) ? 9000 : 300);
        open->commits = pick(4) > 0;
    }
    for (int count = pick(14) > 0 ? 0 : pick(20) > 0 ? 1 : 25; count > 0; count--)
        world_insert(pick(2) ? open->id : 0);
    struct row *row = strikes(FAULT_LOCK, 8) ? pick_row(pick(2) ? 2 : 12) : NULL;

    if (open->id && row)
        row->locker = open->id;
}

static void retry(struct row *row)
{
    for (int branch = 0; branch < BRANCHES; branch++) {
        struct fate *fate = &world.history[row->id].of[branch];

        if (row->of[branch].status != EVENT_FAILED)
            continue;
        fate->is_bad = strikes(FAULT_BAD_EVENT, 3);
        fate->may_be_passed |= world.on_failure == ON_FAILURE_CONTINUE;
    }
    table_change(&world.table, row, CHANGE_RETRY);
}

/* As the commands do, it leaves leased events alone. */
static void run_operator(void)
{
    struct row *row = strikes(FAULT_OPERATOR, 2) ? pick_row(pick(2) ? 20 : MAX_ROWS) : NULL;
    enum event_status status = row ? row->of[WHOLE].status : EVENT_PROCESSED;

    if (status == EVENT_PROCESSED || status == EVENT_CANCELLED)
        return;
    if (status == EVENT_FAILED && pick(4) > 0) {
        retry(row);
    } else if (!row_is_leased(row) && (status == EVENT_FAILED || pick(10) == 0)) {
        world.history[row->id].is_withdrawn = true;
        table_change(&world.table, row, pick(2) ? CHANGE_CANCEL : CHANGE_DELETE);
    }
}

/* Between two calls of a source, within one turn of a relay. */
static bool disturb(void)
{
    if (!world.is_calm && pick(30) == 0) {
        run_application();
        run_operator();
    }
    if (strikes(FAULT_LOST_LEASE, 1500))
        instance_lose_lease(pick(PARTITIONS));
    return strikes(FAULT_SOURCE, 50);
}

static void run_faults(void)
{
    static const char *const pauses[] = {"", "a", "b", "c", "d"};
    struct instance *instance = &world.instances[pick(INSTANCES)];
    int64_t now_ms = world.table.now_ms;

    if (strikes(FAULT_CRASH, 150)) {
        world.merges_topics ^= world.changes_routes && pick(2);
        instance_kill(instance);
        instance_start(instance);
    }
    if (strikes(FAULT_STOP, 400)) {
        instance->assignment.is_stopping = true;
        instance->wake_ms = 0;
    }
    if (strikes(FAULT_STALLED_KEEPER, 400))
        instance->keeper_ms = now_ms + pick(3000);
    if (strikes(FAULT_FREEZE, 400))
        instance->frozen_until_ms = now_ms + pick(3000);
    if (strikes(FAULT_LOST_LEASE, 300))
        instance_lose_lease(pick(PARTITIONS));
    if (strikes(FAULT_DOWN, 300))
        world.destinations[pick(DESTINATIONS)].down_until_ms = now_ms + 1500;
    if (strikes(FAULT_SLOW, 300))
        world.destinations[pick(DESTINATIONS)].slow_until_ms = now_ms + 1500;
    if (strikes(FAULT_MISSING, 300))
        world.destinations[pick(DESTINATIONS)].missing_until_ms = now_ms + 1500;
    if (strikes(FAULT_PAUSE, 300)) {
        world.table.pause = pauses[pick(G_N_ELEMENTS(pauses))];
        world.pause_until_ms = now_ms + pick(2000);
    }
}

void world_tick(void)
{
    world.table.now_ms += TICK_MS;
    if (world.table.now_ms >= world.pause_until_ms)
        world.table.pause = NULL;
    for (int i = 0; i < INSTANCES; i++)
        instance_tick(&world.instances[i]);
}

void world_busy_tick(void)
{
    run_application();
    run_operator();
    run_faults();
    world_tick();
}

static bool is_busy(void)
{
    for (int i = 0; i < INSTANCES; i++)
        if (relay_state(world.instances[i].relay).is_busy)
            return true;
    return first_unfinished_row() != NULL;
}

void world_settle(void)
{
    int64_t deadline_ms = world.table.now_ms + SETTLE_MS;

    world.is_calm = true;
    for (int i = 0; i < TRANSACTIONS; i++)
        if (world.transactions[i].id)
            world_end(world.transactions[i].id, world.transactions[i].commits);
    for (; is_busy(); world_tick()) {
        if (world.table.now_ms > deadline_ms)
            check_failed("stuck: the faults have ended, but not all has moved", first_unfinished_row());
        for (guint id = 0; id < world.table.rows->len; id++)
            if (row_at(id)->of[WHOLE].status == EVENT_FAILED && !row_at(id)->is_gone)
                retry(row_at(id));
    }
}

/* Each run has only some of the faults, as one kind often hides what another would show. */
void world_open(uint32_t seed)
{
    world = (struct world){.random = g_rand_new_with_seed(seed), .outcomes = g_byte_array_new()};
    world.faults = g_rand_int(world.random);
    world.is_exactly_once = pick(3) == 0;
    world.changes_routes = pick(2);
    world.merges_topics = pick(2);
    world.has_dead_letters = pick(3) == 0;
    world.fans_out = pick(2);
    world.on_failure = pick(3) ? ON_FAILURE_HOLD : ON_FAILURE_CONTINUE;
    world.batch_size = 2 << pick(5);
    world.keys = 2 << pick(4);
    table_init(&world.table);
    world.table.disturb = disturb;
    for (int i = 0; i < INSTANCES; i++)
        instance_start(&world.instances[i]);
}

void world_close(void)
{
    for (int i = 0; i < INSTANCES; i++)
        instance_kill(&world.instances[i]);
    table_destroy(&world.table);
    g_byte_array_unref(world.outcomes);
    g_rand_free(world.random);
}
