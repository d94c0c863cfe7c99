/* The engine under faults; simulation/world.h says how. TEST_SEEDS=5000 runs more seeds, from TEST_SEED on.
 */
#include "simulation/world.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    SEEDS = 250,
    FAULTS_MS = 12000,
};

static char how_to_repeat[64];

static void tell_seed(int signal G_GNUC_UNUSED)
{
    _exit(write(STDERR_FILENO, how_to_repeat, strlen(how_to_repeat)) < 0 ? 2 : 1);
}

static uint32_t number_from(const char *variable, uint32_t otherwise)
{
    return g_getenv(variable) ? (uint32_t)g_ascii_strtoull(g_getenv(variable), NULL, 10) : otherwise;
}

static void the_guarantees_hold_under_faults_and_then_everything_moves(void **state G_GNUC_UNUSED)
{
    uint32_t first = number_from("TEST_SEED", 1);

    for (uint32_t seed = first; seed < first + number_from("TEST_SEEDS", SEEDS); seed++) {
        int arrivals = 0;

        g_snprintf(how_to_repeat, sizeof how_to_repeat, "repeat with TEST_SEED=%u TEST_SEEDS=1\n", seed);
        world_open(seed);
        for (int tick = 0; tick < FAULTS_MS / TICK_MS; tick++)
            world_busy_tick();
        world_settle();
        for (guint id = 0; id < world.table.rows->len; id++)
            arrivals += world.history[id].of[WHOLE].arrivals;
        assert_true(arrivals > 0);
        world_close();
    }
    *how_to_repeat = '\0';
}

/* Each tick commits one event, and leaves one gap. */
static int64_t cost_of_ticks(int ticks)
{
    int64_t before = world.table.scan_cost;

    for (int tick = 0; tick < ticks; tick++) {
        int64_t transaction = table_begin(&world.table);

        world_insert(transaction);
        world_end(transaction, false);
        world_insert(0);
        world_tick();
    }
    return world.table.scan_cost - before;
}

static void a_scan_costs_no_more_as_rollbacks_pile_up_behind_a_long_transaction(void **state G_GNUC_UNUSED)
{
    world_open(1);
    world.is_calm = true;
    world.fans_out = false;
    int64_t transaction = table_begin(&world.table);
    const struct row *late = world_insert(transaction);

    cost_of_ticks(300);
    int64_t early_cost = cost_of_ticks(300);

    cost_of_ticks(600);
    assert_in_range(cost_of_ticks(300), 1, early_cost * 3 / 2);
    world_end(transaction, true);
    world_settle();
    assert_int_equal(world.history[late->id].of[WHOLE].arrivals, 1);
    world_close();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_guarantees_hold_under_faults_and_then_everything_moves),
        cmocka_unit_test(a_scan_costs_no_more_as_rollbacks_pile_up_behind_a_long_transaction),
    };

    signal(SIGABRT, tell_seed);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
