/* Real relays in a simulated world. One seed decides all that happens, so a failure can be repeated.
 *
 *   world.c        the clock, the application, the operator and the faults
 *   instance.c     what instance/ does around a relay: leases, the horizon, and when to take a turn
 *   sinks.c        Kafka and an HTTP receiver
 *   checks.c       the guarantees */
#pragma once

#include "../memory/table.h"
#include "relay/relay.h"

enum {
    TICK_MS = 10,
    INSTANCES = 3,
    DESTINATIONS = 4, /* the topics "a" and "b", the HTTP route "c", and the dead-letter topic "d" */
    TRANSACTIONS = 4, /* of the application, at once */
    MAX_ROWS = 8192,
};

/* What the checks know of an event, or of one of its branches. */
struct fate {
    bool is_bad;     /* its destination refuses it... */
    bool is_too_bad; /* ...and so does the dead-letter topic */
    int refusals;
    int arrivals;
    bool may_repeat;    /* something happened that excuses a duplicate, unless it goes exactly once */
    bool may_be_passed; /* it has lost its place in its stream */
};

/* And of its row. Events of the types "a", "b" and "c" go there, and those of the type "f" fan out to all
 * three. */
struct history {
    int64_t transaction;
    int committed_before; /* the id of the first row that was inserted after its commit */
    bool is_withdrawn;    /* cancelled or deleted while nobody had it */
    struct fate of[BRANCHES];
};

struct open_transaction {
    int64_t id; /* 0 if there is none */
    int64_t end_ms;
    bool commits;
};

struct instance {
    struct host host; /* first */
    struct settings settings;
    struct route routes[6];
    struct source *source;
    struct sink *sinks[SINK_COUNT];
    struct relay *relay;
    struct horizon_finder finder;
    struct assignment assignment;
    bool is_released[PARTITIONS];
    int64_t keeper_ms, wake_ms, resume_ms, frozen_until_ms;
};

struct world {
    GRand *random;
    struct table table;
    struct instance instances[INSTANCES];
    struct history history[MAX_ROWS];

    /* The same for a whole run. */
    bool is_exactly_once;
    bool changes_routes;
    bool has_dead_letters;
    bool fans_out;
    enum on_failure on_failure;
    int batch_size;
    int keys;
    unsigned faults; /* a bit for each that may happen */

    bool is_calm;       /* no more faults */
    bool merges_topics; /* in the routes that an instance starts with */
    struct open_transaction transactions[TRANSACTIONS];
    struct {
        int64_t down_until_ms, slow_until_ms, missing_until_ms;
    } destinations[DESTINATIONS];
    int64_t pause_until_ms;
    GByteArray *outcomes; /* of Kafka's transactions, which are named by their index */
};

extern struct world world;

enum fault {
    FAULT_CRASH,
    FAULT_STOP,
    FAULT_FREEZE,
    FAULT_STALLED_KEEPER,
    FAULT_LOST_LEASE,
    FAULT_HANDOVER,
    FAULT_SOURCE,
    FAULT_SINK,
    FAULT_BAD_EVENT,
    FAULT_DOWN,
    FAULT_SLOW,
    FAULT_MISSING,
    FAULT_PAUSE,
    FAULT_LOCK,
    FAULT_LONG_TRANSACTION,
    FAULT_OPERATOR,
    FAULT_DELAY,
};

static inline int pick(int count)
{
    return g_rand_int_range(world.random, 0, count);
}

static inline bool strikes(enum fault fault, int one_in)
{
    return !world.is_calm && world.faults >> fault & 1 && pick(one_in) == 0;
}

static inline struct row *row_at(guint id)
{
    return world.table.rows->pdata[id];
}

static inline struct row *row_of(const struct delivery *delivery)
{
    return row_at((guint)delivery->reference.identity);
}

static inline struct fate *fate_of(const struct delivery *delivery)
{
    return &world.history[row_of(delivery)->id]
                .of[delivery->reference.is_branch ? *delivery->bound_for - 'a' + 1 : WHOLE];
}

/* world.c */
void world_open(uint32_t seed);
void world_close(void);
struct row *world_insert(int64_t transaction);
void world_end(int64_t transaction, bool commits);
void world_tick(void);      /* of the instances and their sinks */
void world_busy_tick(void); /* also of the application, the operator and the faults */
void world_settle(void);    /* ends the faults, and runs until nothing is left to do */

/* instance.c */
void instance_start(struct instance *instance);
void instance_kill(struct instance *instance);
void instance_tick(struct instance *instance);
void instance_lose_lease(int partition);

/* sinks.c */
struct sink *sink_open(enum sink_kind kind, const struct assignment *assignment);
bool sink_work(struct sink *sink); /* returns whether there are verdicts to collect */

/* checks.c. They abort. */
void check_arrival(const struct delivery *delivery);
void check_table(void);
void check_memory(const struct instance *instance);
const struct row *first_unfinished_row(void);
G_GNUC_NORETURN void check_failed(const char *what, const struct row *row);
