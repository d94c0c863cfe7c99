/* What other threads can reach of one that serves a database's outboxes: they wake it, hand it outboxes, and
 * see that it is not stuck. Its crew owns it. */
#pragma once

#include "base/waker.h"

#include <glib.h>
#include <stdbool.h>

struct desk {
    struct waker waker;
    _Atomic int64_t seen_ms;
    _Atomic bool is_closed;
    GAsyncQueue *arrivals;
};

void desk_init(struct desk *desk);
void desk_destroy(struct desk *desk);

void desk_hand(struct desk *desk, void *outbox);

/* Says that nothing more will be handed to it. */
void desk_close(struct desk *desk);

/* The rest is for its own thread. One of the outboxes that were handed to it, or NULL. */
void *desk_take(struct desk *desk);

/* Whether it is closed, and all was taken. */
bool desk_is_done(struct desk *desk);

/* Says that the thread is not stuck. A sleep does so too, and lasts at most a second. */
void desk_check_in(struct desk *desk);
void desk_sleep(struct desk *desk, int64_t until_ms);
