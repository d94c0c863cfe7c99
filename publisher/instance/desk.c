#include "instance/desk.h"

#include "base/clock.h"
#include "base/log.h"

enum {
    LONGEST_SLEEP_MS = 1000
};

void desk_init(struct desk *desk)
{
    *desk = (struct desk){.seen_ms = clock_ms(), .arrivals = g_async_queue_new()};
    waker_init(&desk->waker);
}

void desk_destroy(struct desk *desk)
{
    g_assert(g_async_queue_length(desk->arrivals) == 0);
    g_async_queue_unref(desk->arrivals);
    waker_destroy(&desk->waker);
}

void desk_hand(struct desk *desk, void *outbox)
{
    g_assert(!desk->is_closed);
    g_async_queue_push_front(desk->arrivals, outbox);
    waker_wake(&desk->waker);
}

void desk_close(struct desk *desk)
{
    desk->is_closed = true;
    waker_wake(&desk->waker);
}

void *desk_take(struct desk *desk)
{
    return g_async_queue_timeout_pop(desk->arrivals, 0);
}

bool desk_is_done(struct desk *desk)
{
    return desk->is_closed && g_async_queue_length(desk->arrivals) == 0;
}

void desk_check_in(struct desk *desk)
{
    desk->seen_ms = clock_ms();
    log_set_outbox(NULL);
}

void desk_sleep(struct desk *desk, int64_t until_ms)
{
    desk_check_in(desk);
    waker_sleep(&desk->waker, MIN(until_ms - clock_ms(), LONGEST_SLEEP_MS));
    desk_check_in(desk);
}
