/* How much a destination is trusted with. */
#include "relay/destination.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

#define OBSERVE(destination, now_ms, ...) \
    destination_observe(destination, &(struct delivery){__VA_ARGS__, .reason = "refused"}, 60000, now_ms)

static struct destination *topic, *receiver;

static int new_destinations(void **state G_GNUC_UNUSED)
{
    topic = destination_new("topic", false);
    receiver = destination_new("receiver", true);
    return 0;
}

static int free_destinations(void **state G_GNUC_UNUSED)
{
    destination_free(topic);
    destination_free(receiver);
    return 0;
}

static enum sink_kind sink_for(int64_t size, int attempts, int64_t now_ms)
{
    return destination_choose_sink(topic, &(struct delivery){.size = size, .attempts = attempts}, now_ms);
}

static void three_failures_leave_one_probe_until_that_is_delivered(void **state G_GNUC_UNUSED)
{
    for (int failure = 0; failure < 3; failure++) {
        assert_null(destination_cause(receiver));
        assert_int_equal(destination_max_in_flight(receiver), 3);
        OBSERVE(receiver, 0, .verdict = VERDICT_FAILED);
    }
    assert_string_equal(destination_cause(receiver), "refused");
    assert_int_equal(destination_room(receiver, false, 99), 0);
    assert_int_equal(destination_room(receiver, false, 100), 1);
    assert_int_equal(destination_max_in_flight(receiver), 1);
    OBSERVE(receiver, 100, .verdict = VERDICT_DELIVERED);
    assert_false(destination_is_doubted(receiver));
    assert_int_equal(destination_max_in_flight(receiver), 128);
}

static void waits_between_probes_double_up_to_five_seconds(void **state G_GNUC_UNUSED)
{
    int64_t now_ms = 0;

    for (int probe = 0; probe < 20; probe++) {
        OBSERVE(topic, now_ms, .verdict = VERDICT_UNAVAILABLE);
        OBSERVE(topic, now_ms, .verdict = VERDICT_UNAVAILABLE); /* together, so one failure */
        now_ms += MIN(100 << probe, 5000);
        assert_true(destination_is_closed(topic, now_ms - 1));
        assert_false(destination_is_closed(topic, now_ms));
    }
}

static void a_receiver_that_answers_gets_first_attempts_sooner_than_retries(void **state G_GNUC_UNUSED)
{
    for (int i = 0; i < 10; i++)
        OBSERVE(receiver, i * 10000, .verdict = VERDICT_FAILED, .status = 503);
    assert_int_equal(destination_room(receiver, false, 90250), 1);
    assert_int_equal(destination_room(receiver, true, 90250), 0);
    assert_int_equal(destination_room(receiver, true, 95000), 1);
}

static void answers_of_500_hold_back_only_retries_unless_attempts_are_scarce(void **state G_GNUC_UNUSED)
{
    for (int i = 0; i < 10; i++)
        OBSERVE(receiver, 0, .verdict = VERDICT_FAILED, .status = 500,
                .route = &(struct route){.max_attempts = 2});
    assert_string_equal(destination_cause(receiver), "refused");
    assert_int_equal(destination_room(receiver, false, 0), 1024);
    assert_int_equal(destination_room(receiver, true, 4999), 0);
    assert_int_equal(destination_room(receiver, true, 5000), 1);
    OBSERVE(receiver, 0, .verdict = VERDICT_FAILED, .status = 500,
            .route = &(struct route){.max_attempts = 1});
    assert_int_equal(destination_room(receiver, false, 0), 0);
    assert_int_equal(destination_room(receiver, false, 250), 1);
}

static void a_receiver_that_asks_for_a_pause_gets_it(void **state G_GNUC_UNUSED)
{
    OBSERVE(receiver, 0, .verdict = VERDICT_FAILED, .status = 429, .retry_after_ms = 30000);
    assert_true(destination_is_closed(receiver, 29999));
    assert_false(destination_is_closed(receiver, 30000));
}

static void bad_events_do_not_count_against_a_destination_that_works(void **state G_GNUC_UNUSED)
{
    OBSERVE(receiver, 0, .verdict = VERDICT_DELIVERED);
    for (int i = 0; i < 10; i++) {
        OBSERVE(receiver, i, .verdict = VERDICT_FAILED, .attempts = 1);
        OBSERVE(topic, i, .verdict = VERDICT_REJECTED);
    }
    assert_false(destination_is_doubted(receiver) || destination_is_doubted(topic));
}

static void
after_a_refused_batch_events_like_the_refused_one_go_singly_for_a_while(void **state G_GNUC_UNUSED)
{
    assert_int_equal(sink_for(10, 0, 0), SINK_KAFKA);
    assert_int_equal(sink_for(10, 1, 0), SINK_KAFKA_SINGLE);
    OBSERVE(topic, 0, .verdict = VERDICT_SUSPECT);
    assert_int_equal(sink_for(10, 0, 1), SINK_KAFKA_SINGLE);
    OBSERVE(topic, 1000, .verdict = VERDICT_REJECTED, .size = 1000);
    assert_int_equal(sink_for(10, 0, 1000), SINK_KAFKA);
    assert_int_equal(sink_for(500, 0, 3999), SINK_KAFKA_SINGLE);
    assert_int_equal(sink_for(500, 0, 4000), SINK_KAFKA);
}

static void a_slow_or_unavailable_topic_gets_no_more_events(void **state G_GNUC_UNUSED)
{
    struct delivery oldest = {.destination_link.data = &oldest};

    g_queue_push_tail_link(&topic->deliveries, &oldest.destination_link);
    assert_int_equal(destination_room(topic, false, 1999), G_MAXINT);
    assert_int_equal(destination_room(topic, false, 2000), 0);
    destination_set_readiness(topic, READINESS_UNAVAILABLE, &(struct error){.message = "paused"});
    assert_int_equal(destination_room(topic, false, 0), 0);
    assert_string_equal(destination_cause(topic), "paused");
    destination_set_readiness(topic, READINESS_READY, NULL);
    assert_null(destination_cause(topic));
}

static void only_an_unused_topic_is_forgotten(void **state G_GNUC_UNUSED)
{
    assert_false(destination_is_forgettable(topic, 9999));
    assert_true(destination_is_forgettable(topic, 10000));
    topic->users = 1;
    assert_false(destination_is_forgettable(topic, 10000) || destination_is_forgettable(receiver, 10000));
}

#define RUN(name) cmocka_unit_test_setup_teardown(name, new_destinations, free_destinations)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(three_failures_leave_one_probe_until_that_is_delivered),
        RUN(waits_between_probes_double_up_to_five_seconds),
        RUN(a_receiver_that_answers_gets_first_attempts_sooner_than_retries),
        RUN(answers_of_500_hold_back_only_retries_unless_attempts_are_scarce),
        RUN(a_receiver_that_asks_for_a_pause_gets_it),
        RUN(bad_events_do_not_count_against_a_destination_that_works),
        RUN(after_a_refused_batch_events_like_the_refused_one_go_singly_for_a_while),
        RUN(a_slow_or_unavailable_topic_gets_no_more_events),
        RUN(only_an_unused_topic_is_forgotten),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
