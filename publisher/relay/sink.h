/* What a relay sends deliveries through. Each relay has its own sinks, and only its thread calls them.
 * Every delivery that goes in comes back exactly once, from `collect`, with a verdict. */
#pragma once

#include "relay/delivery.h"

enum sink_kind {
    SINK_KAFKA,        /* many events in a request, and many requests at once */
    SINK_KAFKA_SINGLE, /* each event in a record batch of its own, so that a refusal is its own fault */
    SINK_HTTP,
    SINK_COUNT,
};

enum readiness {
    READINESS_READY,
    READINESS_UNKNOWN, /* ask again: the answer is on its way, and comes within a second or so */
    READINESS_UNAVAILABLE,
};

struct sink {
    /* Whether the destination can have events, or with NULL any; else `err` says why. It never waits.
     * NULL if all can. */
    enum readiness (*check)(struct sink *sink, const char *destination, struct error *err);

    /* Whether it takes deliveries now. If not, `err` says why, unless it is only busy. NULL if it always
     * does. */
    bool (*accepts)(struct sink *sink, struct error *err);

    /* Never waits. The relay decides what may be in flight together, so as to keep order. */
    void (*send)(struct sink *sink, struct delivery *delivery);

    /* Ends a run of `send`s; NULL if the sink need not know. Several events of one stream come to the HTTP
     * sink only within one run, one after the other, and for one route with a `batch`. */
    void (*flush)(struct sink *sink);

    /* Appends the deliveries that have a verdict; the relay's thread is woken whenever there are some. It
     * waits only while a producer is being replaced. */
    void (*collect)(struct sink *sink, GPtrArray *finished);

    /* Has the deliveries that have not left yet come back as VERDICT_RETURNED, without waiting for them. */
    void (*recall)(struct sink *sink);

    /* Gives up whatever is in flight, soon. It touches no delivery afterwards, and reports none. */
    void (*close)(struct sink *sink);

    /* Only in a transactional sink, once it accepts. `begin` names the transaction that the next deliveries
     * go in. `commit` ends it; unless `is_stored` says that the source has that name on every one of them,
     * they all come back. */
    const char *(*begin)(struct sink *sink);
    void (*commit)(struct sink *sink, bool is_stored);

    /* Finds out for good whether a transaction of any instance was committed: if not, it never will be. It
     * may wait some seconds. Only in SINK_KAFKA. */
    bool (*was_committed)(struct sink *sink, const char *transaction, bool *committed, struct error *err);

    /* How often `collect` has replaced the producer. Within one producer's life, once a stream has had an
     * event delivered, none of its later events is delivered after an earlier one has failed. */
    unsigned replaced;
};
