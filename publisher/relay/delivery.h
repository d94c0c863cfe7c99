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
    int64_t stream;      /* as its entry in the waiting table has it; 0 if it was not read from there */
    bool is_last;        /* that entry is its stream's last */
    bool is_branch;      /* it is about one destination of the event, and not about all of it */
    bool is_dead_letter; /* its entry says that it has used its last attempt */
};

/* What a source has stored about one destination of an event that has several. */
struct branch {
    char *destination;
    enum event_status status;
    int attempts;
    char *error;       /* of the last one */
    char *transaction; /* as a delivery's */
    int schema_id;
    bool has_entry;
    bool is_routed; /* from the relay: the routes give the event this destination now */
};

enum verdict {
    VERDICT_NONE,
    VERDICT_DELIVERED,
    VERDICT_RETURNED,    /* nobody's fault: park it, due at once, at no cost */
    VERDICT_SUSPECT,     /* refused together with others: park it, to go alone, at no cost */
    VERDICT_LOCKED,      /* someone else has its row: try again soon, at no cost */
    VERDICT_EARLY,       /* its schema is on its way: try again soon, at no cost */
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
    bool is_charged;               /* `attempts` went up, for the delivery's `reason` */
    const char *dead_letter_topic; /* where it is to go instead, as it has no attempts left; or NULL */
    bool is_given_up;              /* that was the last attempt */
    bool holds;                    /* and its stream waits for an operator */
    bool stays; /* it stays in memory and keeps its lease; its entry only keeps its place */
};

struct delivery {
    /* From the source, which may also give the verdict: rejected if it cannot be read whole, or locked. */
    struct reference reference;
    struct event event;
    int attempts;
    const char *error;       /* of the last attempt, or NULL */
    int schema_id;           /* in the registry, once it was sent with one; else 0 */
    GArray *branches;        /* of struct branch, if it may have some; else NULL */
    int64_t size;            /* in memory */
    int64_t due_us;          /* since 1970 */
    int64_t delayed_us;      /* its deliver_at since 1970, if that is still to come; else 0 */
    const char *transaction; /* the sink's transaction that may have carried it already */
    bool is_edited;          /* the stored event is no longer the one that was read */
    bool leaves_event_open;  /* it was marked, but its event is not processed yet */

    /* From the relay. */
    const struct lease *lease; /* of its partition, not of its row */
    const struct route *route;
    const char *bound_for;   /* the destination that the route gives it */
    const char *destination; /* the same, unless it is a dead letter */
    int64_t stream_id;
    struct encoded *encoded;
    struct wait wait;
    bool has_entry;     /* in the waiting table */
    bool is_finished;   /* a branch that was finished before, and is only marked so as to end its event */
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
    struct delivery *whole; /* of a branch: the event as the source made it, which its branches share */
    int sharers;            /* of a whole: how many of its branches there are... */
    int unacknowledged;     /* ...and how many of those may still be acknowledged */
    struct stream *stream;
    struct destination *to;
    GList stream_link, destination_link;
    bool is_back; /* from the sink; until then, that may be writing to it */
    int64_t admitted_ms;
    int64_t leased_ms; /* 0 if it is not leased */

    char bytes[]; /* what the source's pointers point to */
};

void delivery_free(void *delivery);

/* The branch of that destination. It is added if the event lacks it, which moves the others. */
struct branch *delivery_branch(struct delivery *whole, const char *destination);

static inline struct branch *branch_at(const GArray *branches, guint index)
{
    return &g_array_index(branches, struct branch, index);
}

/* Gives the event an empty array of branches, unless it has one. */
void delivery_expect_branches(struct delivery *whole);

/* For an event that was read from an entry, and its targets under new routes: the destination that the entry
 * must move to, or NULL if it stays. A branch moves only to one that the event did not have. */
const char *delivery_new_destination(struct delivery *event, const GArray *targets);
