/* An event on its way to a destination, and what became of it.
 * The worker owns a delivery, except between handing it to a sink and getting it back with a verdict. */
#pragma once

#include "base/event.h"
#include "base/settings.h"

enum verdict {
    VERDICT_NONE,
    VERDICT_DELIVERED,
    VERDICT_RETURNED,    /* nobody's fault: send it again at once, at no cost */
    VERDICT_SUSPECT,     /* refused together with others: send it again alone, at no cost */
    VERDICT_UNAVAILABLE, /* the destination's fault: wait for it, at no cost */
    VERDICT_REJECTED,    /* the event's own fault: one attempt */
    VERDICT_UNANSWERED, /* a failed request that may be either's fault: one attempt, and doubt the destination
                         */
};

struct delivery {
    struct event event;
    const struct route *route;
    const char *destination;

    /* The sink's answer. */
    enum verdict verdict;
    char *reason;           /* of any verdict but a delivery; the worker frees it with g_free */
    int64_t retry_after_ms; /* how long the receiver asked us to wait, or 0 */
    int32_t partition;      /* where it landed; -1 if unknown, and for HTTP */
    int64_t offset;

    GList link; /* for the sink that has it */
};
