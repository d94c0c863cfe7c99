/* Reads new events in insert order, and decides when to look for them. */
#include "relay/parts.h"

enum {
    MIN_POLL_MS = 2,
    AWAITING_POLL_MS = 10,
    MAX_SCAN = 20000, /* numbers, or a batch if that is more */
};

/* It polls at twice the rate at which events have been coming, and not at all once the keeper would see them
 * first. While a sink has yet to answer, more small batches would only lengthen its queue. */
int64_t read_time_ms(const struct relay *relay)
{
    const struct assignment *now = relay->assignment;
    const struct position *position = &relay->read.position;
    int64_t poll_ms = relay->settings->publisher.poll_interval_ms;
    int64_t quiet_ms = relay->read.read_ms - relay->read.found_ms;
    int64_t pause_ms = MAX(MAX(quiet_ms, relay->read.interval_ms) / 2, MIN_POLL_MS);
    bool is_news =
        now->last_number != relay->read.last_number || !horizon_equal(&now->horizon, &relay->read.horizon);
    bool is_behind =
        range_at(position->unread, 0)->first <= now->last_number || (position->asleep->len > 0 && is_news);

    if (relay->read.has_more)
        return 0;
    if (!is_behind && pause_ms >= poll_ms)
        return NEVER_MS;
    int64_t least_ms = relay_state(relay).awaits_sinks ? AWAITING_POLL_MS : MIN_POLL_MS;

    return relay->read.read_ms + MIN(is_behind && is_news ? least_ms : MAX(pause_ms, least_ms), poll_ms);
}

static void learn_pace(struct relay *relay, const struct scan *scan, int64_t first, int64_t began_ms)
{
    guint events = scan->batch->deliveries->len;
    guint numbers = scan->seen->len;

    while (numbers > 0 && g_array_index(scan->seen, int64_t, numbers - 1) > scan->reached)
        numbers--;
    if (scan->span && events > 0)
        numbers = (guint)(scan->reached - first + 1);
    relay->read.found_some = events > 0;
    if (relay->read.has_more)
        relay->read.numbers_an_event = MAX(numbers / MAX(events, 0.25), 1);
    relay->read.read_ms = relay->read.has_more ? relay_now_ms(relay) : began_ms;
    relay->read.horizon = relay->assignment->horizon;
    relay->read.last_number = relay->assignment->last_number;
    if (events == 0)
        return;
    int64_t interval_ms =
        MIN(began_ms - relay->read.found_ms, 3 * relay->settings->publisher.poll_interval_ms);

    relay->read.interval_ms = (relay->read.interval_ms + interval_ms) / 2;
    relay->read.found_ms = began_ms;
}

/* Gaps up to the horizon are forgotten anyway, so a backlog below it need not be searched for them. Only a
 * search can leap over a long run of unused numbers, though. */
static bool is_below_horizon(const struct relay *relay, int numbers)
{
    const struct horizon *horizon = &relay->assignment->horizon;
    const struct range *first = range_at(relay->read.position.unread, 0);

    return relay->read.found_some && horizon->long_count == 0 &&
           first->first + numbers <= MIN(first->last, horizon->number);
}

/* Order: if A was committed before B was inserted, A has the lower number, and every snapshot that shows B
 * shows A. A scan asks for all unread numbers in one snapshot, lowest first, and its events are taken in that
 * order without leaving one out. So A is taken before B, whether or not it was once a gap. A gap that is
 * asleep is not asked for. But it is only filled when a long transaction ends, and a scan in whose snapshot
 * one has ended takes nothing. */
bool read_new_events(struct relay *relay, struct batch *batch, struct error *err)
{
    struct position *position = &relay->read.position;
    g_autoptr(GArray) seen = g_array_new(FALSE, FALSE, sizeof(int64_t));
    g_autoptr(GPtrArray) admitted = g_ptr_array_new();
    struct scan scan = {.position = position, .seen = seen, .batch = batch, .pauses = relay->pauses};
    int64_t first = range_at(position->unread, 0)->first;
    int64_t began_ms = relay_now_ms(relay);

    g_assert(relay->settle.parking->len == 0);
    scan.limit = (int)MIN(batch->max_events * relay->read.numbers_an_event, MAX(batch->max_events, MAX_SCAN));
    scan.span = is_below_horizon(relay, scan.limit) ? scan.limit : 0;
    if (!relay->source->scan(relay->source, relay->leases, &scan, err))
        return false;
    relay->round++;
    relay->pauses_ms = relay->wake_ms = began_ms;
    if (scan.must_wake)
        position_wake(position);
    if (scan.must_wake || admit_is_paused(relay, "")) {
        relay->read.has_more = true;
        return true;
    }
    if (!admit_events(relay, batch, admitted, err))
        return false;
    position_advance(position, seen, scan.reached, &relay->assignment->horizon);
    relay->read.has_more = scan.reached != INT64_MAX;
    learn_pace(relay, &scan, first, began_ms);
    return lease_admitted(relay, admitted, err);
}
