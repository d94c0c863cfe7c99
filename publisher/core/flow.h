/* One worker's rows, from reading to outcome: what to read, what may be sent, and what to write back.
 * It does no I/O and is told the time. One thread owns it. core/scan.h plans the reads, core/admit.h takes
 * their rows in, and core/streams.h sends them in order.
 *
 * The outcomes must be written, and then released, before the next read is planned. */
#pragma once

#include "core/target.h"
#include "encode/format.h"

struct partition {
    int number;
    int64_t token;
    int64_t watermark;        /* each hot row up to here is finished or in memory */
    int64_t stored_watermark; /* what the table has */
    int64_t lanes_after;   /* lanes wait until the hot scan is here: the last owner left earlier rows hot */
    int64_t recheck_after; /* the hold at which the search for deleted failures goes on */
    GHashTable *closed;    /* the lanes that have rows which are not in memory */
    GQueue rows;           /* all that are in memory */
    bool has_more;         /* its last hot scan did not reach the end */
    int64_t closing_ms;    /* since when it is being given up, so that it is not read; else 0 */
    bool stopped;          /* it sends nothing more */
};

/* A lane that parked rows need: created if it is not there, and given the delay or the hold if it has one. */
struct lane_change {
    int partition;
    int64_t id;
    char *destination;
    char *key;
    bool is_stream;
    int64_t delay_ms;
    bool held;
    int64_t held_by;
    char *cause;
};

/* Says whether the world outside lets a destination have events now; if not, `err` says why. */
typedef bool flow_gate(void *context, const struct target *target, struct error *err);

struct flow {
    const struct settings *settings;
    flow_gate *gate;
    void *gate_context;
    unsigned round; /* the gate is asked once a round about each target */
    GRand *random;

    GPtrArray *partitions;
    GHashTable *targets; /* by name */
    GHashTable *streams; /* by lane */
    GQueue runnable;     /* streams that have rows to send or to settle */
    unsigned producer;   /* counts the main producer's lives */
    int rows;            /* in memory */
    int64_t bytes;
    int64_t slow_bytes;
    int http_stream_rows; /* the most that one such stream may have in memory */

    int64_t row_bytes;  /* what a row is expected to weigh */
    int64_t span;       /* how far a scan looks through finished rows */
    unsigned turn;      /* which partition is read first */
    unsigned lane_turn; /* and which of the due lanes */

    /* The outcomes. */
    GPtrArray *delivered;
    GPtrArray *parked;
    GPtrArray *refiled; /* these change lanes with them, but stay in memory */
    GPtrArray *lane_changes;
    GHashTable *lane_changes_by_id;

    GString *name;
    struct message message;
};

struct flow *flow_new(const struct settings *settings, flow_gate *gate, void *gate_context, uint32_t seed);
void flow_free(struct flow *flow);

/* The caller then closes the lanes that the partition has. */
struct partition *flow_add_partition(struct flow *flow, int number, int64_t token, int64_t watermark);

/* Only when it has no rows in memory. */
void flow_remove_partition(struct flow *flow, struct partition *partition);
struct partition *flow_find_partition(const struct flow *flow, int number);

void partition_close_lane(struct partition *partition, int64_t lane);
void partition_open_lane(struct partition *partition, int64_t lane);
bool partition_lane_is_closed(const struct partition *partition, int64_t lane);

/* The watermark that another owner could start from. */
int64_t partition_safe_watermark(const struct partition *partition);

/* Finds or makes the target, and asks the gate about it if this round has not. */
struct target *flow_target(struct flow *flow, const char *name);

/* How many more rows of `row_bytes` each the target may have in memory. */
int flow_room(const struct flow *flow, const struct target *target, int64_t row_bytes, int64_t now_ms);

void flow_forget_idle_targets(struct flow *flow, int64_t now_ms);

/* Decides that the row goes to `lane`. Returns the lane's change, unless the lane is one that needs no
 * record. */
struct lane_change *flow_park(struct flow *flow, struct row *row, int64_t lane, bool is_stream);
struct lane_change *flow_change_lane(struct flow *flow, const struct row *row, int64_t lane, bool is_stream);

/* Frees the outcomes, as they have been written. */
void flow_release_delivered(struct flow *flow);
void flow_release_parked(struct flow *flow);
