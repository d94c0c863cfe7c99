/* What relay/source.h promises, for every source. */
#include "owner.h"

#define N(delivery) ((delivery)->reference.number)
#define NONE 0

static void charge(struct delivery *delivery, bool is_given_up, bool holds)
{
    delivery->attempts++;
    delivery->reason = g_strdup("refused");
    delivery->wait = (struct wait){.is_first = true,
                                   .retry_ms = HOUR_MS,
                                   .cause = delivery->reason,
                                   .is_charged = true,
                                   .is_given_up = is_given_up,
                                   .holds = holds};
}

static void advance(struct found found, struct horizon horizon)
{
    position_advance(&owner.position, found.seen, INT64_MAX, &horizon);
}

static struct queue *only_queue(void)
{
    GArray *queues = review().queues;

    assert_int_equal(queues->len, 1);
    return &g_array_index(queues, struct queue, 0);
}

static void a_late_commit_fills_its_gap_and_comes_before_later_events(void **state G_GNUC_UNUSED)
{
    int64_t slow = application_begin(), doomed = application_begin();
    int64_t late = application_insert(slow, 0, 0, 0);

    application_insert(doomed, 0, 0, 0);
    int64_t early = application_insert(0, 0, 0, 0);

    assert_numbers(scan(9).seen, early);
    advance(scan(9), (struct horizon){.number = late - 1});
    application_end(slow, true);
    application_end(doomed, false);
    int64_t next = application_insert(0, 0, 0, 0);

    assert_numbers(scan(9).events, late, next);
}

static void a_scan_looks_at_nothing_once_a_long_transaction_has_ended(void **state G_GNUC_UNUSED)
{
    for (int commits = 0; commits < 2; commits++) {
        int64_t transaction = application_begin();
        int64_t late = application_insert(transaction, 0, 0, 0);

        advance(scan(9), (struct horizon){late, 1, {transaction}});
        int64_t next = application_insert(0, 0, 0, 0);

        assert_false(scan(9).must_wake);
        assert_numbers(scan(9).events, next);
        application_end(transaction, commits);
        assert_true(scan(9).must_wake);
        assert_numbers(scan(9).seen, NONE);
        position_wake(&owner.position);
        assert_numbers(scan(9).events, commits ? late : next, commits ? next : NONE);
    }
}

static void a_scan_sees_all_numbers_up_to_its_limit_but_offers_only_our_new_events(void **state G_GNUC_UNUSED)
{
    struct delivery *marked = new_event(0), *parked = new_event(1), *cancelled = new_event(2);
    int64_t foreign = application_insert(0, 1, 0, 0), ours = application_insert(0, 0, 0, 0);

    mark(LIST(marked));
    park(LIST(parked));
    application_edit(N(cancelled), EDIT_CANCEL);
    assert_numbers(scan(9).seen, N(marked), N(parked), N(cancelled), foreign, ours);
    assert_numbers(scan(9).events, ours);
    assert_numbers(scan(2).seen, N(marked), N(parked));
    assert_numbers(scan(4).events, NONE);
}

static void a_scan_has_reached_no_further_than_its_limits_let_it(void **state G_GNUC_UNUSED)
{
    int64_t first = application_insert(0, 0, 0, 0), foreign = application_insert(0, 1, 0, 0);
    int64_t second = application_insert(0, 0, 0, 0);

    application_insert(0, 0, 0, 0);
    assert_int_equal(scan(9).reached, INT64_MAX);
    assert_int_equal(scan(2).reached, foreign);
    assert_numbers(scan_within(9, 2, INT32_MAX).events, first, second);
    assert_int_equal(scan_within(9, 2, INT32_MAX).reached, second);
    assert_numbers(scan_within(9, 9, 1).events, first);
    assert_int_equal(scan_within(9, 9, 1).reached, first);
}

static void scans_and_reviews_tell_of_pauses(void **state G_GNUC_UNUSED)
{
    assert_int_equal(scan(9).pauses->len + review().pauses->len, 0);
    application_pause("");
    assert_true(g_ptr_array_find_with_equal_func(scan(9).pauses, "", g_str_equal, NULL));
    assert_true(g_ptr_array_find_with_equal_func(review().pauses, "", g_str_equal, NULL));
}

static void a_fetch_stops_at_an_event_that_does_not_fit_or_has_changed(void **state G_GNUC_UNUSED)
{
    struct delivery *first = new_event(0), *second = new_event(0);

    park(LIST(first, second, new_event(0)));
    GArray *references = due();

    assert_string_equal(first->event.event_type, "a");
    assert_string_equal(first->event.value, "0");
    assert_int_equal(fetch(references, INT32_MAX)->len, 3);
    assert_int_equal(fetch(references, 1)->len, 1);
    application_edit(N(second), EDIT_PAYLOAD);
    assert_int_equal(fetch(references, INT32_MAX)->len, 1);
    application_edit(N(first), EDIT_DELETE);
    assert_int_equal(fetch(references, INT32_MAX)->len, 0);
}

static void a_lease_passes_over_locked_and_changed_events_and_can_be_renewed(void **state G_GNUC_UNUSED)
{
    struct delivery *locked = new_event(0), *changed = new_event(0), *untouched = new_event(0);

    application_lock(application_begin(), N(locked));
    application_edit(N(changed), EDIT_PAYLOAD);
    assert_int_equal(lease(LIST(locked, changed, untouched), NULL)->len, 2);
    assert_false(application_read(N(locked)).is_leased || application_read(N(changed)).is_leased);
    assert_true(application_read(N(untouched)).is_leased);
    assert_int_equal(lease(LIST(untouched), NULL)->len, 0);
}

static void a_transaction_is_stored_with_all_of_its_events_or_none(void **state G_GNUC_UNUSED)
{
    struct delivery *one = new_event(0);
    int64_t number = application_insert(0, 0, 1, 0), transaction = application_begin();

    application_lock(transaction, number);
    struct delivery *locked = read_event(number);
    GPtrArray *refused = lease(LIST(one, locked), "t1");

    assert_int_equal(refused->len, 1);
    assert_ptr_equal(refused->pdata[0], locked);
    assert_false(application_read(N(one)).is_leased);
    assert_null(read_event(N(one))->transaction);
    application_end(transaction, true);
    assert_int_equal(lease(LIST(one, locked), "t2")->len, 0);
    assert_int_equal(lease(LIST(one), NULL)->len, 0);
    take_over();
    assert_string_equal(read_event(N(one))->transaction, "t2");
    assert_string_equal(read_event(N(locked))->transaction, "t2");
}

static void parking_ends_a_lease_unless_the_event_stays(void **state G_GNUC_UNUSED)
{
    struct delivery *stays = new_event(0), *leaves = new_event(0);

    lease(LIST(stays, leaves), "t1");
    stays->wait.stays = true;
    park(LIST(stays, leaves));
    assert_true(application_read(N(stays)).is_leased);
    assert_false(application_read(N(leaves)).is_leased);
    GPtrArray *again = fetch(due(), INT32_MAX);

    assert_int_equal(again->len, 2);
    assert_string_equal(((struct delivery *)again->pdata[0])->transaction, "t1");
    assert_null(((struct delivery *)again->pdata[1])->transaction);
}

static void a_mark_refuses_a_locked_event_and_may_be_repeated(void **state G_GNUC_UNUSED)
{
    struct delivery *one = new_event(0), *locked = new_event(1);
    int64_t transaction = application_begin();

    park(LIST(one, locked));
    lease(LIST(one, locked), NULL);
    application_lock(transaction, N(locked));
    for (int repeat = 0; repeat < 2; repeat++) {
        assert_int_equal(mark(LIST(one, locked))->len, 1);
        assert_int_equal(application_read(N(one)).status, EVENT_PROCESSED);
        assert_int_equal(application_read(N(locked)).status, EVENT_PENDING);
        assert_true(stream_waits(locked) && !stream_waits(one));
    }
    application_end(transaction, true);
    assert_int_equal(mark(LIST(one, locked))->len, 0);
    assert_int_equal(application_read(N(locked)).status, EVENT_PROCESSED);
    assert_false(application_read(N(locked)).is_leased || review().has_streams);
}

static void an_event_whose_lease_was_not_answered_can_be_marked(void **state G_GNUC_UNUSED)
{
    struct delivery *event = new_event(0);

    lease(LIST(read_event(N(event))), NULL);
    assert_int_equal(mark(LIST(event))->len, 0);
    assert_int_equal(application_read(N(event)).status, EVENT_PROCESSED);
}

static void an_event_that_was_edited_in_flight_becomes_a_new_one(void **state G_GNUC_UNUSED)
{
    struct delivery *edited = new_event(0), *deleted = new_event(0);

    application_edit(N(edited), EDIT_PAYLOAD);
    application_edit(N(deleted), EDIT_DELETE);
    for (int repeat = 0; repeat < 2; repeat++) {
        assert_int_equal(mark(LIST(edited, deleted))->len, 0);
        assert_true(edited->is_edited);
        assert_numbers(scan(9).events, N(deleted) + 1);
    }
    assert_string_equal(read_event(N(deleted) + 1)->event.value, "1");
}

static void a_stream_keeps_the_order_in_which_it_was_parked(void **state G_GNUC_UNUSED)
{
    struct delivery *third = new_event(0), *first = new_event(0), *second = new_event(0);

    assert_false(stream_waits(third) || review().has_streams);
    park(LIST(first, second));
    assert_true(stream_waits(third) && review().has_streams && !stream_waits(new_event(1)));
    park(LIST(third));
    park(LIST(third));
    assert_numbers(due(), N(first), N(second), N(third));
    assert_int_equal(g_array_index(due(), struct reference, 0).stream, first->stream_id);
    assert_false(g_array_index(due(), struct reference, 1).is_last);
    assert_true(g_array_index(due(), struct reference, 2).is_last);
    mark(LIST(first));
    assert_numbers(due(), N(second), N(third));
}

static void a_queue_is_taken_within_its_limits_and_without_busy_streams(void **state G_GNUC_UNUSED)
{
    struct delivery *a1 = new_event(0), *a2 = new_event(0), *b1 = new_event(1), *c1 = new_event(2);

    park(LIST(a1, a2, b1, c1));
    assert_int_equal(only_queue()->numbers.first, N(a1));
    assert_int_equal(only_queue()->numbers.last, N(c1));
    assert_numbers(take((struct queue){.limit = 2}), N(a1), N(b1));
    assert_numbers(take((struct queue){.stream_limit = 1}), N(a1), N(b1), N(c1));
    assert_false(g_array_index(take((struct queue){.limit = 1}), struct reference, 0).is_last);
    assert_numbers(take((struct queue){.from = N(a2)}), N(b1), N(c1));
    assert_numbers(take((struct queue){.limit = 1, .newest_first = true}), N(c1));
    g_array_append_val(owner.busy_streams, a1->stream_id);
    assert_numbers(take((struct queue){.limit = 1}), N(b1));
}

static void a_retry_keeps_its_stream_waiting_and_is_counted_once(void **state G_GNUC_UNUSED)
{
    struct delivery *first = new_event(0), *second = new_event(0);

    charge(first, false, false);
    park(LIST(first, second));
    park(LIST(first, second));
    assert_int_equal(application_read(N(first)).attempts, 1);
    assert_int_equal(application_read(N(second)).attempts, 0);
    assert_numbers(due(), NONE);
    assert_in_range(review().next_ms, 1, HOUR_MS);
    application_pass_time(HOUR_MS);
    assert_true(only_queue()->is_retry);
    assert_string_equal(only_queue()->cause, "refused");
    assert_numbers(due(), N(first), N(second));
}

static void a_locked_event_is_parked_but_not_charged(void **state G_GNUC_UNUSED)
{
    struct delivery *event = new_event(0);

    application_lock(application_begin(), N(event));
    charge(event, true, true);
    park(LIST(event));
    assert_int_equal(application_read(N(event)).attempts, 0);
    assert_int_equal(application_read(N(event)).status, EVENT_PENDING);
    application_pass_time(HOUR_MS);
    assert_numbers(due(), N(event));
}

static void a_failed_event_holds_its_stream_and_goes_first_when_retried(void **state G_GNUC_UNUSED)
{
    struct delivery *failed = new_event(0), *next = new_event(0);

    charge(failed, true, true);
    park(LIST(failed, next));
    park(LIST(failed, next));
    application_pass_time(HOUR_MS);
    assert_int_equal(application_read(N(failed)).status, EVENT_FAILED);
    assert_numbers(due(), NONE);
    assert_int_equal(review().next_ms, INT64_MAX);
    application_edit(N(failed), EDIT_RETRY);
    assert_numbers(due(), N(failed), N(next));
    assert_numbers(scan(9).events, NONE);
}

static void a_failed_event_that_holds_nothing_is_new_when_retried(void **state G_GNUC_UNUSED)
{
    struct delivery *failed = new_event(0), *next = new_event(0);

    charge(failed, true, false);
    park(LIST(failed, next));
    park(LIST(failed, next));
    assert_numbers(due(), N(next));
    application_edit(N(failed), EDIT_RETRY);
    assert_numbers(due(), N(next));
    assert_numbers(scan(9).events, N(next) + 1);
}

static void no_stream_waits_for_an_event_that_was_cancelled_or_deleted(void **state G_GNUC_UNUSED)
{
    struct delivery *holding = new_event(0), *first = new_event(0), *middle = new_event(0),
                    *last = new_event(0);

    charge(holding, true, true);
    park(LIST(holding, first, middle, last));
    application_edit(N(middle), EDIT_CANCEL);
    assert_numbers(due(), NONE);
    application_edit(N(holding), EDIT_CANCEL);
    assert_numbers(due(), N(first), N(last));
    application_edit(N(first), EDIT_DELETE);
    assert_numbers(due(), N(last));
}

static void an_event_that_was_deleted_before_it_was_parked_loses_its_entry(void **state G_GNUC_UNUSED)
{
    struct delivery *deleted = new_event(0), *next = new_event(0);

    application_edit(N(deleted), EDIT_DELETE);
    park(LIST(deleted, next));
    due();
    assert_numbers(due(), N(next));
}

static void a_review_leaves_the_entries_of_events_in_memory_alone(void **state G_GNUC_UNUSED)
{
    struct delivery *event = new_event(0);

    park(LIST(event));
    g_hash_table_add(owner.in_memory, event);
    application_edit(N(event), EDIT_CANCEL);
    assert_true(review().has_streams);
    assert_in_range(review().next_ms, 0, 1000);
    g_hash_table_remove_all(owner.in_memory);
    assert_false(review().has_streams);
}

static void a_delayed_event_waits_outside_its_stream_and_is_new_when_due(void **state G_GNUC_UNUSED)
{
    struct delivery *delayed = read_event(application_insert(0, 0, 0, HOUR_MS));
    int64_t transaction = application_begin();

    assert_true(delayed->delayed_us > 0);
    delayed->wait.is_delayed = true;
    park(LIST(delayed));
    assert_false(stream_waits(delayed) || review().has_released);
    assert_in_range(review().next_ms, 1, HOUR_MS);
    application_pass_time(HOUR_MS);
    application_lock(transaction, N(delayed));
    assert_false(review().has_released);
    assert_in_range(review().next_ms, 0, 1000);
    assert_numbers(scan(9).events, NONE);
    application_end(transaction, true);
    assert_true(review().has_released);
    assert_int_equal(read_event(N(delayed) + 1)->delayed_us, 0);
}

static void a_queue_keeps_its_explanation(void **state G_GNUC_UNUSED)
{
    struct error err;

    park(LIST(new_event(0)));
    assert_null(only_queue()->cause);
    assert_true(owner.source->explain(owner.source, owner.leases, only_queue(), "paused", &err));
    assert_string_equal(only_queue()->cause, "paused");
}

static void new_routes_make_waiting_events_unread_and_move_holds(void **state G_GNUC_UNUSED)
{
    struct delivery *failed = new_event(0), *next = new_event(0);

    charge(failed, true, true);
    park(LIST(failed, next));
    store_position(0, N(next) + 1);
    assert_false(contains(open_partition(false), N(next)));
    owner.route.topic = "b";
    assert_true(contains(open_partition(false), N(next)));
    assert_true(contains(open_partition(false), N(next)));
    assert_numbers(scan(9).events, N(next));
    assert_true(stream_waits(read_event(N(next))) && !stream_waits(next));
}

static void
an_edit_that_may_reroute_a_waiting_event_has_the_partition_opened_again(void **state G_GNUC_UNUSED)
{
    struct delivery *event = new_event(0);

    park(LIST(event));
    assert_int_equal(review().misrouted->len, 0);
    application_edit(N(event), EDIT_TYPE);
    assert_int_equal(review().misrouted->len, 1);
    store_position(0, N(event) + 1);
    assert_true(contains(open_partition(true), N(event)));
    assert_int_equal(review().misrouted->len, 0);
    assert_numbers(scan(9).events, N(event));
}

static void the_next_owner_begins_at_the_stored_position(void **state G_GNUC_UNUSED)
{
    store_position(5, 9);
    take_over();
    GArray *unread = open_partition(false);

    for (int number = 1; number < 12; number++)
        assert_int_equal(contains(unread, number), number == 5 || number >= 9);
    assert_true(contains(unread, INT64_MAX));
}

static void nothing_is_read_or_written_after_a_lease_has_ended(void **state G_GNUC_UNUSED)
{
    struct delivery *waiting = new_event(0), *fresh = new_event(1);
    struct error err;

    park(LIST(waiting));
    struct queue *queue = only_queue();

    application_grant(0);
    assert_numbers(scan(9).events, NONE);
    assert_numbers(take(*queue), NONE);
    assert_int_equal(review().queues->len, 0);
    assert_int_equal(lease(LIST(fresh), NULL)->len, 1);
    mark(LIST(waiting, fresh));
    charge(fresh, true, true);
    park(LIST(fresh));
    store_position(0, N(fresh) + 1);
    open_partition(true);
    assert_true(owner.source->explain(owner.source, owner.leases, queue, "paused", &err));

    take_over();
    assert_true(contains(open_partition(false), N(fresh)));
    assert_numbers(scan(9).events, N(fresh));
    assert_numbers(due(), N(waiting));
    assert_null(only_queue()->cause);
    assert_false(application_read(N(fresh)).is_leased || application_read(N(fresh)).attempts);
}

static struct delivery *delivered(struct delivery *delivery)
{
    delivery->verdict = VERDICT_DELIVERED;
    return delivery;
}

static void an_event_is_processed_with_its_last_branch(void **state G_GNUC_UNUSED)
{
    struct delivery *together = new_event(0), *apart = new_event(0);
    struct delivery *early = branch_of(apart, "a"), *late = branch_of(apart, "b");

    assert_int_equal(
        mark(LIST(delivered(branch_of(together, "a")), delivered(early), delivered(branch_of(together, "b"))))
            ->len,
        0);
    assert_int_equal(application_read(N(together)).status, EVENT_PROCESSED);
    assert_int_equal(application_read(N(apart)).status, EVENT_PENDING);
    assert_int_equal(stored_branch(N(apart), "a").status, EVENT_PROCESSED);
    assert_int_equal(stored_branch(N(apart), "b").status, EVENT_PENDING);
    assert_int_equal(lease(LIST(late), NULL)->len + mark(LIST(delivered(late)))->len, 0);
    assert_true(early->leaves_event_open && !late->leaves_event_open);
    assert_int_equal(application_read(N(apart)).status, EVENT_PROCESSED);
}

static void each_branch_has_its_own_transaction_and_entry(void **state G_GNUC_UNUSED)
{
    struct delivery *whole = new_event(0);
    struct delivery *one = branch_of(whole, "a"), *other = branch_of(whole, "b");

    assert_int_equal(lease(LIST(one, other), "first")->len, 0);
    park(LIST(other));
    assert_int_equal(lease(LIST(one), "second")->len, 0);
    assert_null(read_event(N(whole))->transaction);
    assert_non_null(read_event(N(whole))->branches);
    assert_string_equal(stored_branch(N(whole), "a").transaction, "second");
    assert_null(stored_branch(N(whole), "b").transaction);
    assert_true(stored_branch(N(whole), "b").has_entry && !stored_branch(N(whole), "a").has_entry);
}

static void a_failed_branch_fails_its_event_but_holds_only_its_own_stream(void **state G_GNUC_UNUSED)
{
    struct delivery *whole = new_event(0);
    struct delivery *failed = branch_of(whole, "a"), *other = branch_of(whole, "b");

    failed->attempts = 1;
    failed->reason = "refused";
    failed->wait = (struct wait){.is_first = true, .is_charged = true, .is_given_up = true, .holds = true};
    park(LIST(failed, other));
    assert_int_equal(application_read(N(whole)).status, EVENT_FAILED);
    assert_string_equal(only_queue()->destination, "b");
    assert_numbers(due(), N(whole));
    application_edit(N(whole), EDIT_RETRY);
    assert_numbers(due(), N(whole), N(whole));
    assert_int_equal(fetch(due(), INT32_MAX)->len, 2);
    assert_int_equal(stored_branch(N(whole), "a").attempts, 0);
}

#define RUN(name) cmocka_unit_test_setup_teardown(name, owner_setup, owner_teardown)

int main(void)
{
    const struct CMUnitTest tests[] = {
        RUN(a_late_commit_fills_its_gap_and_comes_before_later_events),
        RUN(a_scan_looks_at_nothing_once_a_long_transaction_has_ended),
        RUN(a_scan_sees_all_numbers_up_to_its_limit_but_offers_only_our_new_events),
        RUN(a_scan_has_reached_no_further_than_its_limits_let_it),
        RUN(scans_and_reviews_tell_of_pauses),
        RUN(a_fetch_stops_at_an_event_that_does_not_fit_or_has_changed),
        RUN(a_lease_passes_over_locked_and_changed_events_and_can_be_renewed),
        RUN(a_transaction_is_stored_with_all_of_its_events_or_none),
        RUN(parking_ends_a_lease_unless_the_event_stays),
        RUN(a_mark_refuses_a_locked_event_and_may_be_repeated),
        RUN(an_event_whose_lease_was_not_answered_can_be_marked),
        RUN(an_event_that_was_edited_in_flight_becomes_a_new_one),
        RUN(a_stream_keeps_the_order_in_which_it_was_parked),
        RUN(a_queue_is_taken_within_its_limits_and_without_busy_streams),
        RUN(a_retry_keeps_its_stream_waiting_and_is_counted_once),
        RUN(a_locked_event_is_parked_but_not_charged),
        RUN(a_failed_event_holds_its_stream_and_goes_first_when_retried),
        RUN(a_failed_event_that_holds_nothing_is_new_when_retried),
        RUN(no_stream_waits_for_an_event_that_was_cancelled_or_deleted),
        RUN(an_event_that_was_deleted_before_it_was_parked_loses_its_entry),
        RUN(a_review_leaves_the_entries_of_events_in_memory_alone),
        RUN(a_delayed_event_waits_outside_its_stream_and_is_new_when_due),
        RUN(a_queue_keeps_its_explanation),
        RUN(new_routes_make_waiting_events_unread_and_move_holds),
        RUN(an_edit_that_may_reroute_a_waiting_event_has_the_partition_opened_again),
        RUN(an_event_is_processed_with_its_last_branch),
        RUN(each_branch_has_its_own_transaction_and_entry),
        RUN(a_failed_branch_fails_its_event_but_holds_only_its_own_stream),
        RUN(the_next_owner_begins_at_the_stored_position),
        RUN(nothing_is_read_or_written_after_a_lease_has_ended),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
