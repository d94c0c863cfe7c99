/* An event on its way to a destination. A source makes it, and the relay owns it until it is settled, except
 * between handing it to a sink and getting it back with a verdict. */
#pragma once

#include "encode/encoded.h"

enum {
    VERSION_SIZE = 10
};

/* The right to work a partition. The token is new for each owner. */
struct lease {
    int partition;
    int64_t token;
};

/* How a source finds an event again. */
struct reference {
    int64_t number;   /* its place in the insert order */
    int64_t identity; /* a hash of its id: a number may be used again after the table was emptied */
    int partition;
    char version[VERSION_SIZE]; /* changes whenever the stored event does */
    int64_t stream; /* as its entry in the waiting table has it; 0 if it was not read from there */
    bool is_last;   /* that entry is its stream's last */
};

enum verdict {
    VERDICT_NONE,
    VERDICT_DELIVERED,
    VERDICT_RETURNED,    /* nobody's fault: park it, due at once, at no cost */
    VERDICT_SUSPECT,     /* refused together with others: park it, to go alone, at no cost */
    VERDICT_LOCKED,      /* someone else has its row: try again soon, at no cost */
    VERDICT_UNAVAILABLE, /* the destination's fault: wait for it, at no cost */
    VERDICT_REJECTED,    /* the event's own fault: one attempt */
    VERDICT_FAILED,      /* a request failed, by either's fault: one attempt, and doubt the destination */
};

/* How an event is to wait. */
struct wait {
    bool is_delayed;  /* for its deliver_at, outside its stream */
    bool is_first;    /* its stream goes on with it... */
    int64_t retry_ms; /* ...after so long, or with 0 as soon as the destination takes it */
    const char *cause;
    bool is_charged;  /* `attempts` went up, for the delivery's `reason` */
    bool is_given_up; /* that was the last attempt */
    bool holds;       /* and its stream waits for an operator */
    bool stays;       /* it stays in memory and keeps its lease; its entry only keeps its place */
};

struct delivery {
    /* From the source, which may also give the verdict: rejected if it cannot be read whole, or locked. */
    struct reference reference;
    struct event event;
    int attempts;
    int64_t size;            /* in memory */
    int64_t due_us;          /* since 1970 */
    int64_t delayed_us;      /* its deliver_at since 1970, if that is still to come; else 0 */
    const char *transaction; /* the sink's transaction that may have carried it already */
    bool is_edited;          /* the stored event is no longer the one that was read */

    /* From the relay. */
    const struct lease *lease; /* of its partition, not of its row */
    const struct route *route;
    const char *destination;
    int64_t stream_id;
    struct encoded *encoded;
    struct wait wait;
    bool has_entry;     /* in the waiting table */
    bool may_be_leased; /* the source has been asked to lease it, or has a lease on it that is void */

    /* From the sink. */
    enum verdict verdict;
    char *reason;           /* of any verdict but a delivery */
    int status;             /* of an HTTP answer, or 0 */
    int64_t retry_after_ms; /* how long the receiver asked us to wait, or 0 */
    int32_t partition;      /* of the topic, where it landed; -1 if unknown, and for HTTP */
    int64_t offset;
    GList link;        /* for the sink that has it */
    struct sink *from; /* for a sink that several relays share */

    /* The relay's own. */
    struct stream *stream;
    GList stream_link, destination_link;
    bool is_back; /* from the sink; until then, that may be writing to it */
    int64_t admitted_ms;
    int64_t leased_ms; /* 0 if it is not leased */

    char bytes[]; /* what the source's pointers point to */
};

static inline void delivery_free(void *pointer)
{
    struct delivery *delivery = pointer;

    if (!delivery)
        return;
    g_free(delivery->encoded);
    g_free(delivery->reason);
    g_free(delivery);
}
