/* The engine: it takes events from a source, sends them through sinks, and tells the source what became of
 * them. It does no I/O of its own, and is told the time. A worker has one relay for each outbox, which only
 * its thread calls. docs/architecture.md walks one event through it, and defines the words.
 *
 *   relay.c       one turn of the loop; start here
 *   partitions.c  takes partitions on, and gives them back
 *   read.c        new events, in insert order. position.c knows which are unread, by horizon.c
 *   waiting.c     events that had to wait, when they are due
 *   fan_out.c     makes an event's delivery for each destination that route.c and topic.c find
 *   admit.c       decides whether that goes or waits, and has prepare.c encode it
 *   lease.c       leases it
 *   send.c        keeps each stream in order on its way through the sinks
 *   settle.c      marks what was delivered, and parks what must wait
 *   destination.c, memory.c   how much a destination is trusted with, and how much may be read */
#pragma once

#include "relay/registry.h"
#include "relay/sink.h"
#include "relay/source.h"

/* The program around a relay. */
struct host {
    int64_t (*now_ms)(struct host *host);

    /* The relay is done with a partition that it should not keep. */
    void (*release)(struct host *host, int partition);

    /* For metrics and the log. */
    void (*on_read)(struct host *host, int events);
    void (*on_acknowledged)(struct host *host, const struct delivery *delivery);
    void (*on_marked)(struct host *host, int events);
    void (*on_failed_attempt)(struct host *host, const struct delivery *delivery);
    void (*on_locked)(struct host *host, const struct delivery *delivery); /* still, at a second try */
    void (*on_waiting)(struct host *host, const char *destination, const char *cause);
};

enum claim_state {
    CLAIM_OWNED,
    CLAIM_MOVING,  /* to be finished and passed to another relay, unless it becomes owned again */
    CLAIM_LEAVING, /* to be finished and given back */
    CLAIM_LOST,    /* its lease is gone */
};

/* A partition that was given to the relay. It stays in the assignment until the relay releases it. */
struct claim {
    struct lease lease;
    enum claim_state state;
    bool has_changes; /* someone else has changed one of its events, so the waiting table needs a review */
};

/* What the instance's keeper knew at one moment. */
struct assignment {
    GArray *claims;
    struct horizon horizon;
    int64_t last_number;      /* that was drawn */
    int64_t trusted_until_ms; /* the leases may have run out by then */
    int64_t store_ms;         /* between two stores of the position */
    int busy_relays;          /* of the whole instance, which share publisher.max_in_flight */
    bool is_stopping;
};

struct relay;

/* It keeps the pointers. The Kafka sinks are NULL without a broker, and `registry` may be if no route has a
 * schema. */
struct relay *relay_new(const struct settings *settings, struct host *host, struct source *source,
                        struct sink *const sinks[SINK_COUNT], struct registry *registry, uint32_t seed);

/* Close the sinks first. Events that are still in memory stay pending. */
void relay_free(struct relay *relay);

/* One turn. It fails only if the source does; then, for a while, take turns without the source. */
MUST_CHECK bool relay_step(struct relay *relay, const struct assignment *assignment, struct error *err);
void relay_step_without_source(struct relay *relay, const struct assignment *assignment);

/* As of the last turn. Take the next at `wake_ms`, or when a sink or the assignment has news. */
struct relay_state {
    int64_t wake_ms;
    int in_memory;                    /* events */
    bool awaits_sinks;                /* some of those have no verdict yet */
    bool is_behind;                   /* it knows of more to read */
    bool is_busy;                     /* that, or it has events in memory that no lock holds up */
    const struct error *sink_trouble; /* why the Kafka sink takes nothing, or NULL */
};

struct relay_state relay_state(const struct relay *relay);

/* A lone instance that deletes what it delivers has nobody to tell about its batches, unless they keep the
 * ids of schemas. */
bool relay_leases_events(const struct settings *settings);
