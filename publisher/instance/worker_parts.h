/* A worker's state, and the parts of its loop. All of it belongs to the worker's thread. */
#pragma once

#include "core/scan.h"
#include "core/streams.h"
#include "instance/shared.h"
#include "relay/sink.h"

#include <pthread.h>

#define NEVER_MS INT64_MAX

struct worker {
    const struct shared *shared;
    const struct settings *settings;
    int number;
    pthread_t thread;
    struct db *db;
    struct flow *flow;
    struct view view;
    int64_t wake_ms; /* the earliest time at which some part has work */
    GPtrArray *scratch;

    struct {
        struct sink *sinks[WAY_COUNT]; /* NULL until needed */
        GPtrArray *ready[WAY_COUNT];
        struct error kafka_trouble;
        char *locked_by;
        int64_t renew_ms;
    } outlet;

    struct {
        struct read read;
        GArray *due;
        GStringChunk *due_names;
        GHashTable *settled_ids;
        bool has_http_route;
        int64_t hot_ms;   /* when the hot lanes were last read */
        int64_t found_ms; /* and when that last found a row */
        int64_t gap_ms;   /* the usual time between two finds */
        int64_t horizon;  /* as of then */
        int64_t last_value;
        int64_t lanes_ms; /* when to look for due lanes */
    } intake;

    struct {
        int64_t mark_ms;       /* when the gathered acknowledgements are written; 0 if there are none */
        GHashTable *logged_ms; /* by destination */
    } outcomes;

    struct {
        int64_t recall_ms;
        int64_t store_ms;
        int64_t recheck_ms;
    } tenure;
};

/* Whether `time_ms` has come; if not, the worker wakes for it. */
static inline bool worker_is_time(struct worker *worker, int64_t time_ms, int64_t now_ms)
{
    if (time_ms > now_ms)
        worker->wake_ms = MIN(worker->wake_ms, time_ms);
    return time_ms <= now_ms;
}

static inline bool worker_awaits_sinks(const struct worker *worker)
{
    return worker->flow->rows > (int)worker->flow->delivered->len;
}

/* tenure.c: takes partitions on, and gives them back once they are finished. */
void tenure_follow_board(struct worker *worker);
MUST_CHECK bool tenure_tend(struct worker *worker, struct error *err);

/* intake.c: decides when to read, and takes the rows in. */
void intake_init(struct worker *worker);
void intake_destroy(struct worker *worker);
MUST_CHECK bool intake_step(struct worker *worker, struct error *err);

/* outlet.c: leases rows and passes them to the sinks and back. */
void outlet_init(struct worker *worker);
void outlet_destroy(struct worker *worker);
bool outlet_gate(void *context, const struct target *target, struct error *err);
bool outlet_kafka_works(struct worker *worker, struct error *err);
void outlet_collect(struct worker *worker);
void outlet_recall(struct worker *worker, const struct partition *partition);
MUST_CHECK bool outlet_lease(struct worker *worker, GPtrArray *admitted, struct error *err);
MUST_CHECK bool outlet_renew(struct worker *worker, struct error *err);
/* Without the database, what needs a stamp first stays where it is. */
MUST_CHECK bool outlet_dispatch(struct worker *worker, bool has_database, struct error *err);

/* outcomes.c: writes what became of the rows. Parked ones are always written; others may be gathered. */
void outcomes_init(struct worker *worker);
void outcomes_destroy(struct worker *worker);
MUST_CHECK bool outcomes_write(struct worker *worker, struct error *err);
