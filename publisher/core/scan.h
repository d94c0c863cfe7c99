/* Plans a worker's reads within its memory, and moves the watermarks. Part of the flow. */
#pragma once

#include "core/flow.h"

/* The unfinished rows of one lane with after < seq <= upto, in order, leaving out those in memory. */
struct scan {
    struct partition *partition;
    int64_t lane;
    int64_t after;
    int64_t upto;
    int limit;

    int found;        /* by the store */
    int taken;        /* by admission, or parked */
    int64_t last_seq; /* of those */
    bool cut;         /* not all that was found was taken */
    bool blocked;     /* it stopped at a row that cannot be taken now */
};

/* Scans that one statement runs, one after the other. The worker owns it, and uses it again and again. */
struct read {
    GArray *scans;
    GArray *in_memory; /* of int64_t: the seqs to leave out */
    int max_rows;
    int64_t max_bytes;
    int64_t weight_bytes; /* a row counts once more against max_rows for each so many bytes */
    int64_t horizon;      /* as known before the read began */
    GPtrArray *pauses;    /* likewise; any other pause in the table stops the scans until it is known */

    GPtrArray *rows;
    int found; /* also counts rows that were dropped for want of memory */
    int64_t found_bytes;
    int64_t found_weight;
    int last_scan; /* the one that found the last row */
};

/* A lane whose time has come. */
struct due_lane {
    int partition;
    int64_t id;
    const char *destination;
};

void read_init(struct read *read);
void read_destroy(struct read *read);

/* Empties the read and begins a round. False if there is no room in memory for a read worth making. */
bool read_begin(struct read *read, struct flow *flow, int64_t now_ms);

/* Each fills a read that has just begun. False if there is nothing to scan. */
bool read_plan_hot(struct read *read, struct flow *flow, int64_t horizon);
bool read_plan_lanes(struct read *read, struct flow *flow, const GArray *due, int64_t now_ms);

/* Appends the names of the destinations that can take no row now. */
void flow_list_blocked(struct flow *flow, GPtrArray *names, int64_t now_ms);

/* For the store: counts a row of `size` bytes that a scan found, and says whether to keep it. */
bool read_count(struct read *read, int scan, int64_t size, int64_t extra_weight);

/* Whether the scan saw, and admission took, all that its range holds. */
bool read_completed(const struct read *read, int scan);

/* After admission: moves the watermarks, and opens the lanes that are all in memory. */
void read_conclude(struct read *read, struct flow *flow, int64_t took_ms);

/* Instead of admission, when the read failed. */
void read_abandon(struct read *read, struct flow *flow);
