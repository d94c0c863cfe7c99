/* Runs the pure core through seeded storms, and checks the guarantees after every step.
 * For other seeds than the usual ones: test_simulation FIRST COUNT */
#include "simulation/world.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum {
    STORM_STEPS = 2000,
    MAX_CALM_STEPS = 60000,
};

static unsigned first_seed = 1;
static unsigned seed_count = 200;

static void simulate(struct world *world)
{
    while (world->step < STORM_STEPS) {
        world_step_in_storm(world);
        check_invariants(world);
    }
    world_end_faults(world);
    while (!check_is_at_rest(world)) {
        if (world->step > STORM_STEPS + MAX_CALM_STEPS)
            check_fail(world, "work is left long after the faults have ended");
        world_step_in_calm(world);
        check_invariants(world);
    }
}

static void simulate_seeds(enum delivery_mode delivery)
{
    struct coverage seen = {0};

    for (unsigned seed = first_seed; seed < first_seed + seed_count; seed++) {
        struct world *world = world_new(seed, delivery, &seen);

        simulate(world);
        world_free(world);
    }
    if (seed_count < 10)
        return;
    assert_true(seen.delivered > 50 * (int)seed_count);
    assert_true(seen.repeated && seen.charged && seen.held && seen.delayed && seen.late_commits);
    assert_true(seen.parked_streams && seen.parked_destinations && seen.pipelined);
    assert_true(seen.takeovers && seen.handovers);
}

static void at_least_once_keeps_the_guarantees_in_every_storm(void **state)
{
    (void)state;
    simulate_seeds(DELIVERY_AT_LEAST_ONCE);
}

static void exactly_once_keeps_the_guarantees_in_every_storm(void **state)
{
    (void)state;
    simulate_seeds(DELIVERY_EXACTLY_ONCE);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(at_least_once_keeps_the_guarantees_in_every_storm),
        cmocka_unit_test(exactly_once_keeps_the_guarantees_in_every_storm),
    };

    if (argc == 3) {
        first_seed = g_ascii_strtoull(argv[1], NULL, 10);
        seed_count = g_ascii_strtoull(argv[2], NULL, 10);
    }
    return cmocka_run_group_tests(tests, NULL, NULL);
}
