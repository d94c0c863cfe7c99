/* One outbox, as an instance works it. Each thread that serves it holds a reference. Any thread. */
#pragma once

#include "instance/board.h"
#include "metrics/counters.h"
#include "relay/registry.h"
#include "sink/kafka/cluster.h"
#include "tracing/tracer.h"

/* What all outboxes of an instance have in common. It outlives them. */
struct common {
    const struct settings *settings; /* for what no entry can set */
    struct ledger *ledger;
    struct cluster *cluster;   /* NULL without kafka.brokers */
    struct tracer *tracer;     /* NULL if tracing is off */
    struct registry *registry; /* NULL without registry.url */
    _Atomic int outboxes;
    _Atomic int busy_relays;

    GMutex lock;          /* guards the warning */
    struct error warning; /* what operators should know, though it stops nothing; or ERROR_NONE */
};

struct outbox {
    const struct settings *settings;
    const GPtrArray *entries; /* of its database */
    struct common *common;
    struct counters *counters;
    struct board *board;
    _Atomic bool is_stopping;
};

/* It takes over the board. */
struct outbox *outbox_new(const struct settings *settings, const GPtrArray *entries, struct common *common,
                          struct board *board);
struct outbox *outbox_ref(struct outbox *outbox);
void outbox_unref(struct outbox *outbox);

/* Has its threads finish what is in flight, hand the partitions back, and let go of it. */
void outbox_stop(struct outbox *outbox, int64_t stop_by_ms);

/* Whether it reaches both ends and no thread is stuck; else `err` says why. */
bool outbox_is_ready(const struct outbox *outbox, struct error *err);

/* The worst of what `status` should show, if there is anything. */
bool outbox_has_trouble(const struct outbox *outbox, struct error *why);

/* The time between two rounds of a chore: `usual_ms`, and more the more outboxes the instance has, up to
 * `most_ms`. So its chores together cost no more than those of a few outboxes, until they reach that limit.
 */
int64_t outbox_pace_ms(const struct outbox *outbox, int64_t usual_ms, int64_t most_ms);
