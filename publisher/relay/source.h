/* Where a relay's events come from, and where it notes what became of them. Only the relay's thread calls it.
 * tests/unit/conformance holds every source to what this file says.
 *
 * Beside its events a source keeps the waiting table: an entry for each event that cannot go now. The entries
 * of one stream are in the order in which they were parked, and only the first of them can be due.
 *
 * What is said here of an event is true of each branch of one that has several destinations: a branch is
 * leased, parked and marked alone. The event is processed once all of its routed branches are, and failed
 * while one is.
 *
 * A call that fails may still have had its effect, and may be made again. Nothing is scanned or written for a
 * partition whose lease has ended. No call waits for an event that someone else has locked.
 * `leases` is an array of struct lease. */
#pragma once

#include "relay/delivery.h"
#include "relay/position.h"

enum {
    SOURCE_MAX_TRANSACTION = 4000 /* events */
};

/* Events as a source reads them: near `max_bytes` of them at most, but at least one. One that cannot be read
 * comes without its content, and with the verdict that it is rejected. */
struct batch {
    int max_events;
    int64_t max_bytes;

    GPtrArray *deliveries;
    int64_t mean_bytes; /* of all that it met; 0 if that was none */
};

/* One look at the unread numbers, in their order and in one snapshot. */
struct scan {
    const struct position *position;
    int limit; /* of numbers */

    /* Unless it is 0, the scan covers just so many numbers from the first unread one on, and does not look
     * for gaps: `seen` has only the last of them. */
    int span;

    bool must_wake;      /* one of the position's long transactions has ended, so nothing was looked at */
    GArray *seen;        /* of int64_t: every number that has an event, of any partition and status */
    struct batch *batch; /* those of the leased partitions that are pending, or have a pending branch, and
                            have no entry but those of branches... */
    int64_t reached;     /* ...up to this number, without leaving one out; INT64_MAX if that is all */
    GPtrArray *pauses;   /* the paused destinations, to be freed with g_free; "" stands for all */
};

/* The streams of one partition and destination that are due, either for a first attempt or for a retry. */
struct queue {
    int partition;
    char *destination;
    bool is_retry;
    char *cause;          /* as stored with the first of them */
    struct range numbers; /* of the streams' first events, unless they are retries */

    /* What to take of it. Retries are taken by their time. */
    int limit;        /* of events */
    int stream_limit; /* of one stream's */
    int64_t from;     /* the least number that a stream may begin with */
    bool newest_first;
};

static inline void queue_clear(void *queue)
{
    g_free(((struct queue *)queue)->destination);
    g_free(((struct queue *)queue)->cause);
}

struct review {
    GHashTable *in_memory; /* the set of deliveries whose entries must be left as they are, but for branches:
 one that is slow must not hold up the others of its event */

    GArray *queues;
    int64_t next_ms;   /* until more is due; INT64_MAX if nothing will be */
    bool has_streams;  /* some stream of these partitions has an entry */
    bool has_released; /* there are new events to scan */
    GArray *misrouted; /* of int: the partitions that must be opened again */
    GPtrArray *pauses; /* as in a scan */
};

struct source {
    /* Adds the partition's unread numbers to `unread`. If its entries were made under other routes, or
     * `reroute` says that they are wrong, it first makes their events unread again. Holds stay, and so do
     * failed branches, whose events become unread too. */
    bool (*open_partition)(struct source *source, const struct lease *lease, bool reroute, GArray *unread,
                           struct error *err);

    /* Stores where the partitions' next owner begins. `unread` may hold more numbers than it must. */
    bool (*store_position)(struct source *source, const GArray *leases, const GArray *unread,
                           struct error *err);

    bool (*scan)(struct source *source, const GArray *leases, struct scan *scan, struct error *err);

    /* Reads the events of the first so many references: up to one that has changed, or does not fit. */
    bool (*fetch)(struct source *source, const GArray *references, struct batch *batch, struct error *err);

    /* Completes the `branches` of events that were just read. Those that had none when they were read have no
     * branch that was marked, charged an attempt, or stored with a transaction. */
    bool (*read_branches)(struct source *source, const GPtrArray *events, struct error *err);

    /* Leases the events, or renews their lease, and appends to `refused` those that are locked or have
     * changed. With the name of a transaction, it stores that with each event, durably, and leases all of
     * them or none; none, too, if it fails as it gave up waiting for a lock. */
    bool (*lease)(struct source *source, const GPtrArray *deliveries, const char *transaction,
                  GPtrArray *refused, struct error *err);

    /* Marks the events as processed, removes their entries, and makes their streams' next entries due. It
     * appends to `refused` those that are locked. A dead letter's entry stays until the next review. One that
     * was edited since it was read becomes a new event instead. */
    bool (*mark)(struct source *source, const GPtrArray *deliveries, GPtrArray *refused, struct error *err);

    /* Gives each event an entry at the end of its stream, unless it has one, and stores its `wait`. All at
     * once. An attempt is not counted if the event is locked. */
    bool (*park)(struct source *source, const GPtrArray *deliveries, struct error *err);

    /* Sets `waits[i]` if the stream of the i-th delivery has an entry. */
    bool (*find_waiting)(struct source *source, const GPtrArray *deliveries, bool *waits, struct error *err);

    /* Brings the waiting table up to date, and lists what is due. An event that someone else has finished or
     * deleted loses its entry, a retried one no longer holds its stream, and a delayed one that is due
     * becomes a new event. */
    bool (*review)(struct source *source, const GArray *leases, struct review *review, struct error *err);

    /* Appends references to the first events of the queues' streams, but for those in `busy_streams`, an
     * array of int64_t. A stream's events follow each other, in their order. */
    bool (*scan_waiting)(struct source *source, const GArray *leases, const GArray *queues,
                         const GArray *busy_streams, GArray *events, struct error *err);

    /* Stores why the queue does not move, for operators. */
    bool (*explain)(struct source *source, const GArray *leases, const struct queue *queue, const char *cause,
                    struct error *err);

    void (*close)(struct source *source);
};
