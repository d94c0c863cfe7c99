/* Small decisions: shares, back-off and routes. */
#include "instance/share.h"
#include "relay/retry.h"
#include "relay/route.h"
#include "relay/topic.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

static void shares_add_up_and_differ_by_one_at_most(void **state)
{
    const bool distributed[] = {true, true, true, true, true, true, true};

    (void)state;
    for (int partitions = 1; partitions <= 64; partitions *= 2) {
        for (int instances = 1; instances <= (int)G_N_ELEMENTS(distributed); instances++) {
            int total = 0;

            for (int self = 0; self < instances; self++) {
                int share = share_of(partitions, distributed, instances, self, (unsigned)partitions * 7);

                assert_in_range(share, partitions / instances, partitions / instances + 1);
                total += share;
            }
            assert_int_equal(total, partitions);
        }
    }
}

static void tables_take_turns_in_who_gets_what_is_left_over(void **state)
{
    const bool distributed[] = {true, true, true};

    (void)state;
    for (int self = 0; self < 3; self++) {
        int total = 0;

        for (unsigned turn = 0; turn < 30; turn++)
            total += share_of(1, distributed, 3, self, turn);
        assert_int_equal(total, 10);
    }
}

static void an_instance_that_is_not_distributed_has_all_or_nothing(void **state)
{
    const bool oldest[] = {false, true, false};
    const bool younger[] = {true, false, true};

    (void)state;
    for (int self = 0; self < 3; self++) {
        assert_int_equal(share_of(16, oldest, 3, self, 1), self == 0 ? 16 : 0);
        assert_int_equal(share_of(16, younger, 3, self, 1), self == 1 ? 0 : 8);
    }
}

static void the_backoff_doubles_with_jitter_up_to_its_limit(void **state)
{
    const struct retry_settings retry = {.backoff_ms = 5000, .max_backoff_ms = 300000};

    (void)state;
    assert_in_range(retry_delay_ms(&retry, 1, 0), 4499, 4500);
    assert_in_range(retry_delay_ms(&retry, 1, 1), 5499, 5500);
    assert_in_range(retry_delay_ms(&retry, 3, 0.5), 19999, 20000);
    assert_int_equal(retry_delay_ms(&retry, G_MAXINT, 1), 300000);
    assert_in_range(retry_delay_ms(&retry, G_MAXINT, 0), 269999, 270000);
    assert_in_range(retry_delay_ms(&retry, -1, 0.5), 4999, 5000);
}

static struct route routes[] = {
    {.event_type = "order.paid", .name = "erp", .url = "http://127.0.0.1/"},
    {.event_type = "order.*", .topic = "shop.{event_type}"},
    {.event_type = "*"},
};
static const struct settings settings = {
    .kafka = {.default_topic = "all.{event_type}"}, .routes = routes, .route_count = G_N_ELEMENTS(routes)};

static void assert_destination(const char *event_type, const char *topic, const char *expected)
{
    const struct event event = {.event_type = event_type, .topic = topic};
    g_autoptr(event_router) router = router_new(&settings);

    assert_string_equal(target_at(router_route(router, &event), 0)->destination, expected);
}

static void the_first_matching_route_wins_then_the_row_then_the_default(void **state)
{
    (void)state;
    assert_destination("order.paid", "own", "erp");
    assert_destination("order.sent", "own", "shop.order.sent");
    assert_destination("Order.sent", "own.{event_type}", "own.{event_type}");
    assert_destination("stock", "", "all.stock");
    assert_destination("{event_type}", NULL, "all.{event_type}");
}

static void only_names_that_kafka_allows_are_legal(void **state)
{
    g_autofree char *too_long = g_strnfill(250, 'a');
    const char *const illegal[] = {"", ".", "..", "a b", "é", "a/b", too_long};

    (void)state;
    for (size_t i = 0; i < G_N_ELEMENTS(illegal); i++)
        assert_false(topic_is_legal(illegal[i]));
    assert_true(topic_is_legal(too_long + 1));
    assert_true(topic_is_legal("...A-z_9"));
}

static void the_fingerprint_changes_with_destinations_and_nothing_else(void **state)
{
    struct route changed[] = {routes[0], routes[1], routes[2]};
    struct settings other = settings;

    (void)state;
    other.routes = changed;
    changed[1].format = FORMAT_CLOUDEVENTS;
    changed[0].url = "http://127.0.0.1/moved";
    assert_int_equal(route_fingerprint(&other), route_fingerprint(&settings));
    changed[1].topic = "orders";
    assert_int_not_equal(route_fingerprint(&other), route_fingerprint(&settings));
    changed[0] = routes[1];
    changed[1] = routes[0];
    assert_int_not_equal(route_fingerprint(&other), route_fingerprint(&settings));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shares_add_up_and_differ_by_one_at_most),
        cmocka_unit_test(tables_take_turns_in_who_gets_what_is_left_over),
        cmocka_unit_test(an_instance_that_is_not_distributed_has_all_or_nothing),
        cmocka_unit_test(the_backoff_doubles_with_jitter_up_to_its_limit),
        cmocka_unit_test(the_first_matching_route_wins_then_the_row_then_the_default),
        cmocka_unit_test(only_names_that_kafka_allows_are_legal),
        cmocka_unit_test(the_fingerprint_changes_with_destinations_and_nothing_else),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
