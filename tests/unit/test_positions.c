/* Which numbers are unread: ranges, positions and horizons. */
#include "relay/position.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define END INT64_MAX
#define ARRAY(type, ...)                                                                \
    g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(type)), (type[]){__VA_ARGS__}, \
                        sizeof((type[]){__VA_ARGS__}) / sizeof(type))

static void assert_ranges(const GArray *ranges, const char *expected)
{
    g_autoptr(GString) text = g_string_new(NULL);

    for (guint i = 0; i < ranges->len; i++) {
        g_string_append_printf(text, "%s%d-", i > 0 ? " " : "", (int)range_at(ranges, i)->first);
        if (range_at(ranges, i)->last != END)
            g_string_append_printf(text, "%d", (int)range_at(ranges, i)->last);
    }
    assert_string_equal(text->str, expected);
}

static void ranges_that_touch_or_overlap_are_joined(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) ranges = ARRAY(struct range, {1, 2}, {10, 12});
    g_autoptr(GArray) others = ARRAY(struct range, {30, END}, {3, 4}, {11, 11}, {6, 6}, {40, 50});
    g_autoptr(GArray) before = g_array_copy(ranges);

    assert_true(ranges_equal(ranges, before));
    ranges_add(ranges, others);
    assert_ranges(ranges, "1-4 6-6 10-12 30-");
    assert_false(ranges_equal(ranges, before));
}

static void coarsening_fills_the_narrowest_spaces(void **state G_GNUC_UNUSED)
{
    g_autoptr(GArray) ranges = ARRAY(struct range, {1, 1}, {10, 10}, {12, 12}, {16, 16}, {90, END});

    ranges_coarsen(ranges, 5);
    assert_ranges(ranges, "1-1 10-10 12-12 16-16 90-");
    ranges_coarsen(ranges, 3);
    assert_ranges(ranges, "1-1 10-16 90-");
    ranges_coarsen(ranges, 1);
    assert_ranges(ranges, "1-");
}

/* After a scan that saw 2, 5 and 8. */
static void assert_advance(int64_t reached, struct horizon horizon, const char *unread, const char *asleep,
                           const char *all)
{
    g_autoptr(GArray) seen = ARRAY(int64_t, 2, 5, 8);
    g_autoptr(GArray) exported = ranges_new();
    struct position position;

    position_init(&position);
    ranges_append(position.unread, 1, END);
    position_advance(&position, seen, reached, &horizon);
    assert_ranges(position.unread, unread);
    assert_ranges(position.asleep, asleep);
    assert_int_equal(position.long_ids->len, *asleep ? horizon.long_count : 0);
    position_export(&position, exported);
    assert_ranges(exported, all);
    position_wake(&position);
    assert_ranges(position.unread, all);
    assert_int_equal(position.asleep->len + position.long_ids->len, 0);
    position_destroy(&position);
}

static void a_gap_is_forgotten_only_below_the_horizon(void **state G_GNUC_UNUSED)
{
    assert_advance(END, (struct horizon){.number = HORIZON_UNKNOWN}, "1-1 3-4 6-7 9-", "", "1-1 3-4 6-7 9-");
    assert_advance(END, (struct horizon){.number = 3}, "4-4 6-7 9-", "", "4-4 6-7 9-");
    assert_advance(END, (struct horizon){.number = 20}, "21-", "", "21-");
}

static void what_a_scan_did_not_reach_stays_unread(void **state G_GNUC_UNUSED)
{
    assert_advance(4, (struct horizon){.number = 20}, "5-", "", "5-");
}

static void a_gap_that_a_long_transaction_may_fill_sleeps(void **state G_GNUC_UNUSED)
{
    assert_advance(END, (struct horizon){6, 1, {70}}, "7-7 9-", "1-1 3-4 6-6", "1-1 3-4 6-7 9-");
}

static struct horizon_finder finder;

static int new_finder(void **state G_GNUC_UNUSED)
{
    horizon_finder_init(&finder);
    return 0;
}

static int free_finder(void **state G_GNUC_UNUSED)
{
    horizon_finder_destroy(&finder);
    return 0;
}

/* A letter for each holder, which is also its id. A capital one is prepared, and "?" has no id yet. */
static int64_t observe(int64_t last_number, const char *names, int64_t now_ms)
{
    g_autoptr(GArray) holders = g_array_new(FALSE, FALSE, sizeof(struct holder));

    for (const char *name = names; *name; name++) {
        struct holder holder = {{*name}, *name == '?' ? 0 : g_ascii_tolower(*name), g_ascii_isupper(*name)};

        g_array_append_val(holders, holder);
    }
    horizon_observe(&finder, last_number, holders, now_ms);
    return finder.horizon.number;
}

static void the_horizon_reaches_a_number_when_its_holders_have_ended(void **state G_GNUC_UNUSED)
{
    assert_int_equal(observe(10, "a", 0), HORIZON_UNKNOWN);
    assert_int_equal(observe(20, "ab", 1), HORIZON_UNKNOWN);
    assert_int_equal(observe(30, "bc", 2), 10);
    assert_int_equal(observe(40, "d", 3), 30);
    assert_int_equal(observe(50, "", 4), 50);
    horizon_finder_reset(&finder);
    assert_int_equal(observe(5, "a", 5), HORIZON_UNKNOWN);
}

static void a_prepared_transaction_has_not_ended(void **state G_GNUC_UNUSED)
{
    observe(10, "a", 0);
    assert_int_equal(observe(20, "A", 1), HORIZON_UNKNOWN);
    assert_int_equal(observe(30, "Ab", 2), HORIZON_UNKNOWN);
    assert_int_equal(observe(40, "B", 3), 10);
}

static void a_long_transaction_is_named_until_it_ends(void **state G_GNUC_UNUSED)
{
    observe(10, "a", 0);
    assert_int_equal(observe(20, "a", HORIZON_LONG_MS - 1), HORIZON_UNKNOWN);
    assert_int_equal(observe(30, "ab", HORIZON_LONG_MS), 10);
    assert_true(horizon_equal(&finder.horizon, &(struct horizon){10, 1, {'a'}}));
    observe(30, "Ab", HORIZON_LONG_MS + 1);
    assert_true(horizon_equal(&finder.horizon, &(struct horizon){10, 1, {'a'}}));
    observe(30, "b", HORIZON_LONG_MS + 2);
    assert_true(horizon_equal(&finder.horizon, &(struct horizon){.number = 10}));
}

static void holders_that_cannot_be_named_are_waited_for_however_long(void **state G_GNUC_UNUSED)
{
    const char *too_many = "abcdefghijklmnopq";

    observe(10, "?", 0);
    assert_int_equal(observe(20, "?", 1000 * HORIZON_LONG_MS), HORIZON_UNKNOWN);
    horizon_finder_reset(&finder);
    observe(10, too_many, 0);
    assert_int_equal(observe(20, too_many, 1000 * HORIZON_LONG_MS), HORIZON_UNKNOWN);
    assert_int_equal(observe(20, too_many + 1, 1000 * HORIZON_LONG_MS), 10);
}

#define RUN(name) cmocka_unit_test_setup_teardown(name, new_finder, free_finder)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(ranges_that_touch_or_overlap_are_joined),
        RUN(coarsening_fills_the_narrowest_spaces),
        RUN(a_gap_is_forgotten_only_below_the_horizon),
        RUN(what_a_scan_did_not_reach_stays_unread),
        RUN(a_gap_that_a_long_transaction_may_fill_sleeps),
        RUN(the_horizon_reaches_a_number_when_its_holders_have_ended),
        RUN(a_prepared_transaction_has_not_ended),
        RUN(a_long_transaction_is_named_until_it_ends),
        RUN(holders_that_cannot_be_named_are_waited_for_however_long),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
