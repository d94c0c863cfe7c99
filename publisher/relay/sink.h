/* What a worker sends deliveries through. Each worker has its own sinks, and only its thread calls them.
 * Every delivery that goes in comes back exactly once, from `collect`, with a verdict. */
#pragma once

#include "base/waker.h"
#include "relay/delivery.h"

enum readiness {
    READINESS_READY,
    READINESS_UNKNOWN, /* ask again: the answer is on its way, and comes within a second or so */
    READINESS_UNAVAILABLE,
};

struct sink {
    /* Whether it takes deliveries now. If not, `err` says why, unless it is only busy. NULL if it always
     * does.
     */
    bool (*accepts)(struct sink *sink, struct error *err);

    /* Never blocks. The worker decides what may be in flight together, so as to keep order. */
    void (*send)(struct sink *sink, struct delivery *delivery);

    /* Appends the finished deliveries; the sink's waker is woken whenever there are some. It blocks only
     * while a producer is being replaced. */
    void (*collect)(struct sink *sink, GPtrArray *finished);

    /* Has the deliveries that have not left yet come back as VERDICT_RETURNED, without waiting for them. */
    void (*recall)(struct sink *sink);

    /* Gives up whatever is in flight, soon. It touches no delivery afterwards, and reports none. */
    void (*close)(struct sink *sink);

    /* Only in a transactional sink, once it accepts. `begin` names the transaction that the next deliveries
     * go in. `commit` ends it; unless the table has that name on every one of them, they all come back. */
    const char *(*begin)(struct sink *sink);
    void (*commit)(struct sink *sink, bool all_stamped);

    unsigned replaced; /* how often `collect` has replaced the producer */
};
