/* A small world around the pure core: a table with its writers, instances, and destinations that misbehave.
 * All chance comes from one seed, so a seed that fails fails again. One thread. */
#pragma once

#include "core/scan.h"
#include "core/streams.h"
#include "relay/horizon.h"

enum {
    PARTITIONS = 4,
    INSTANCES = 3,
    WRITERS = 4,
    MAX_RECORDS = 160,
    MAX_ROW_BYTES = 900,
    DESTINATIONS = 3, /* two topics, and the last is a URL */
    KEYS = 8,
    NO_KEY = -1,
    LEASE_MS = 3000,
};

/* A row of the table, and what only the checks know of it. */
struct record {
    char id[8];
    int64_t seq;
    int64_t lane;
    int partition, destination, key, size, attempts;
    enum event_status status;
    int64_t deliver_at_ms;
    int refusals_left; /* its own fault, until an operator repairs it */
    bool oversize;

    int transaction;
    int inserted_in;  /* the step */
    int committed_in; /* 0 until then, and for ever if it was rolled back */
    int arrivals;
    int own_faults; /* since its attempts were last reset */
    bool unordered; /* it was delayed, given up, passed or sent again */
};

struct lane {
    int partition;
    int64_t id;
    const char *destination;
    bool is_stream, held;
    int64_t held_by, retry_at_ms;
};

struct writer {
    int transaction; /* 0 if it has none open */
    bool prepared;
};

struct lease {
    int64_t token; /* 0 if it is free */
    const struct instance *owner;
};

/* One life of a main producer. */
struct producer {
    bool broken;
    bool known[DESTINATIONS]; /* the broker has taken an event of it there, and checks its sequence */
    bool halted[DESTINATIONS];
};

struct instance {
    struct world *world;
    struct flow *flow; /* NULL while it is down */
    struct read read;
    struct horizon horizon;
    int64_t last_value; /* of the sequence, read a step before the holders */
    int started_in;
    int64_t expires_ms, frozen_until_ms;
    bool distributed, leaving;
    int share;

    struct producer producer;
    GPtrArray *in_flight[WAY_COUNT];
    GPtrArray *answered;
};

/* What a seed allows to go wrong. */
struct weather {
    bool crashes; /* and freezes past the lease */
    bool lost_acks;
    bool outages;
    bool bad_events;
    bool long_transactions;
};

/* How a seed's world is paced. Odds are "one in so many", so that some worlds are full of what is rare in
 * others. */
struct climate {
    int keys;
    int step_ms;
    int write_odds, large_row_odds, bad_event_odds;
    int instance_fault_odds, destination_fault_odds, failed_send_odds;
};

/* How often the rare paths were taken, so that a test can show that they were. */
struct coverage {
    int delivered, repeated, charged, held, parked_streams, parked_destinations, delayed, takeovers,
        handovers, pipelined, late_commits;
};

struct world {
    unsigned seed;
    GRand *random;
    int step;
    int64_t now_ms;
    struct settings settings;
    struct route routes[2];
    struct weather weather;
    struct climate climate;
    bool may_repeat; /* something happened that allows duplicates */
    struct coverage *coverage;

    struct record records[MAX_RECORDS];
    int record_count, transaction_count;
    int64_t sequence, last_token;
    int64_t watermarks[PARTITIONS];
    struct lease leases[PARTITIONS];
    GArray *lanes;
    struct writer writers[WRITERS];

    bool down[DESTINATIONS], paused[DESTINATIONS], stalled[DESTINATIONS];
    struct instance instances[INSTANCES];
};

extern const char *const destination_names[DESTINATIONS];

/* world.c */
struct world *world_new(unsigned seed, enum delivery_mode delivery, struct coverage *coverage);
void world_free(struct world *world);
int world_pick(struct world *world, int choices);
bool world_one_in(struct world *world, int odds);
void world_step_in_storm(struct world *world);
void world_end_faults(struct world *world);
void world_step_in_calm(struct world *world);

/* application.c: writers and operators */
void application_write(struct world *world);
void application_finish(struct world *world, struct writer *writer, bool commit);
void application_list_holders(const struct world *world, GPtrArray *names);
void operator_resolve(struct world *world, struct record *record);

/* table.c: what the statements in sql/instance do */
struct record *table_record_of(struct world *world, const struct row *row);
bool table_lease_holds(const struct world *world, const struct partition *partition);
void table_load_partition(struct world *world, struct partition *partition);
void table_read(struct world *world, struct read *read);
void table_mark(struct world *world, const GPtrArray *rows);
void table_park(struct world *world, const struct flow *flow);
void table_list_due(struct world *world, const struct flow *flow, const GPtrArray *blocked, GArray *due);
void table_tidy_lane(struct world *world, int partition, int64_t id);
void table_release_delayed(struct world *world, int partition);

/* instance.c: what pipeline/ does */
void instance_start(struct world *world, struct instance *instance);
void instance_end(struct instance *instance);
void instance_step(struct instance *instance);

/* destinations.c: what the sinks and their far ends do */
bool destinations_accept(void *instance, enum way way);
bool destinations_gate(void *world, const struct target *target, struct error *err);
void destinations_answer(struct instance *instance);

/* checks.c: each fails the test, naming seed and step */
void check_arrival(struct world *world, struct record *record);
void check_invariants(const struct world *world);
bool check_is_at_rest(const struct world *world);
G_GNUC_PRINTF(2, 3) void check_fail(const struct world *world, const char *format, ...);
