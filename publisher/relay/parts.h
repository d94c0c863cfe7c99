/* A relay's state, and what its files call of each other. Only for relay/. */
#pragma once

#include "relay/destination.h"
#include "relay/relay.h"
#include "relay/route.h"

#define NEVER_MS INT64_MAX

struct partition {
    struct lease lease; /* first, so that a delivery's lease is its partition */
    int in_memory;      /* events */
    bool is_misrouted;  /* its entries do not fit the routes, so it is closed and opened again */

    int64_t closing_ms; /* since when it is no longer read; else 0 */
    GArray *unread;     /* then: where its next owner begins; NULL to leave the stored position as it is */
    bool is_stopped;    /* it sends nothing more */
};

/* The events of one key for one destination, as far as they are in memory. In their order they are:
 * acknowledged ones that await their mark, `open` ones, those in the waiting table that are not in memory,
 * and `parked` ones. */
struct stream {
    int64_t id; /* first, as it is the key of the relay's table */
    struct destination *destination;
    int in_memory;    /* events */
    int entries;      /* how many of those have an entry */
    bool has_backlog; /* it has waiting events that are not in memory, or are about to leave it */

    GQueue open;   /* sent, or to be sent */
    GList *unsent; /* the first such link of `open` */
    GQueue parked; /* to be written to the waiting table */

    int in_flight;
    enum sink_kind sink; /* of what is in flight */
    unsigned proven_by;  /* the Kafka sink's `replaced` + 1 when it last delivered one of its events; or 0 */
    bool is_stopped;     /* one of its events was not delivered, so no later one is sent */
    bool is_runnable;
    bool is_parking;
};

struct relay {
    const struct settings *settings;
    struct host *host;
    struct source *source;
    struct registry *registry;
    struct sink *sinks[SINK_COUNT];
    GRand *random;
    const struct assignment *assignment; /* during a turn */
    int64_t wake_ms;

    GPtrArray *partitions;
    GArray *leases;           /* of those that are read */
    GHashTable *deliveries;   /* the set of all in memory, by event and branch */
    GHashTable *streams;      /* by id */
    GHashTable *destinations; /* by name */
    GPtrArray *pauses;
    int64_t pauses_ms; /* when those were read */
    unsigned round;    /* a destination's readiness is asked once a round */

    struct {
        int64_t store_ms;  /* when the position is next stored */
        GArray *stored;    /* as last stored */
        int64_t recall_ms; /* when the sinks may next be asked to give back what they have */
    } partition;

    struct {
        struct position position;
        bool went_last;          /* the last read was of new events, not of waiting ones */
        bool has_more;           /* the last scan did not reach the end */
        bool found_some;         /* and whether it found events */
        double numbers_an_event; /* how many the last scans saw for each event of ours */
        int64_t read_ms;         /* when it last scanned */
        int64_t found_ms;        /* and last found an event */
        int64_t interval_ms;     /* the usual time between two finds */
        struct horizon horizon;  /* as of the last scan */
        int64_t last_number;
    } read;

    struct {
        int64_t review_ms;
        bool has_streams; /* false only if no stream of ours has an entry */
        int doublings;    /* of each queue's share of a read */
    } waiting;

    struct {
        struct router *router;
        struct message message;
    } admit;

    struct {
        GPtrArray *runnable;  /* streams that may have something to send, or to park */
        struct error trouble; /* of the Kafka sink */
        int64_t renew_ms;
    } send;

    struct {
        GPtrArray *acknowledged;
        guint kept;         /* how many of those the last mark left, to wait for their other branches */
        int64_t mark_ms;    /* when those are marked; 0 if there are none */
        GPtrArray *locked;  /* acknowledged ones that could not be marked */
        int64_t locked_ms;  /* when those are tried again */
        GPtrArray *parking; /* streams with parked events */
        GPtrArray *delayed;
    } settle;

    struct {
        int64_t bytes;       /* of all events in memory */
        int64_t slow_bytes;  /* of those that may stay long */
        int64_t event_bytes; /* what an event is expected to weigh */
        int http_routes;
    } memory;
};

static inline int64_t relay_now_ms(const struct relay *relay)
{
    return relay->host->now_ms(relay->host);
}

/* Whether `time_ms` has come; if not, the relay wakes for it. */
static inline bool relay_is_time(struct relay *relay, int64_t time_ms, int64_t now_ms)
{
    if (time_ms > now_ms)
        relay->wake_ms = MIN(relay->wake_ms, time_ms);
    return time_ms <= now_ms;
}

static inline struct partition *partition_of(const struct delivery *delivery)
{
    return (struct partition *)delivery->lease;
}

/* partitions.c */
struct partition *partitions_find(const struct relay *relay, int number);
void partitions_follow_claims(struct relay *relay);
void partitions_reroute(struct relay *relay, int number);
MUST_CHECK bool partitions_tend(struct relay *relay, struct error *err);

/* read.c */
int64_t read_time_ms(const struct relay *relay);
MUST_CHECK bool read_new_events(struct relay *relay, struct batch *batch, struct error *err);

/* waiting.c. With no room in the batch, it only reviews. */
MUST_CHECK bool waiting_read_due(struct relay *relay, struct batch *batch, struct error *err);

/* fan_out.c. Takes the events out of their array, and returns their deliveries, in order; or NULL. */
GPtrArray *fan_out(struct relay *relay, GPtrArray *events, struct error *err);

/* prepare.c. It gives a delivery that cannot be sent its verdict. */
void prepare(struct relay *relay, struct delivery *delivery);

/* admit.c */
bool admit_kafka_works(const struct relay *relay, struct error *why);
bool admit_is_paused(const struct relay *relay, const char *destination);
struct destination *admit_destination(struct relay *relay, const char *name);
void admit_tell_cause(struct relay *relay, struct destination *destination);

/* Sets the batch's events on their way, or fails before it has taken any. It appends to `admitted` those that
 * are to be leased. */
MUST_CHECK bool admit_events(struct relay *relay, const struct batch *batch, GPtrArray *admitted,
                             struct error *err);

/* send.c */
void send_append(struct relay *relay, struct delivery *delivery, int64_t now_ms);
void send_collect(struct relay *relay);
MUST_CHECK bool send_ready(struct relay *relay, bool has_source, struct error *err);

/* lease.c */
MUST_CHECK bool lease_admitted(struct relay *relay, GPtrArray *admitted, struct error *err);
MUST_CHECK bool lease_for_transaction(struct relay *relay, GPtrArray *deliveries, const char *transaction,
                                      GPtrArray *withdrawn, struct error *err);
MUST_CHECK bool lease_renew(struct relay *relay, struct error *err);

/* settle.c */
void settle_park(struct relay *relay, struct delivery *delivery);
void settle_stop(struct relay *relay, struct stream *stream, GQueue *unfinished);
MUST_CHECK bool settle_write(struct relay *relay, struct error *err);
void settle_abandon_locked(struct relay *relay, struct partition *partition);

/* memory.c */
void memory_take(struct relay *relay, struct delivery *delivery);
void memory_release(struct relay *relay, struct delivery *delivery);
bool memory_has(const struct relay *relay, const struct delivery *delivery);
void memory_limit_batch(struct relay *relay, struct batch *batch, int64_t now_ms);
int memory_room_for(const struct relay *relay, const struct destination *destination, bool for_retries,
                    int64_t event_bytes, int64_t now_ms);
int memory_stream_limit(const struct destination *destination);
