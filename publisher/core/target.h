/* What one worker knows of a destination: whether it takes events, how many, and how carefully.
 * Pure; part of the flow. */
#pragma once

#include "core/row.h"

struct target {
    char *name;
    bool is_http;
    GQueue rows; /* those whose outcome is open, oldest first */
    int64_t bytes;
    int in_flight;

    bool open;         /* neither paused nor unknown to the cluster, when last asked */
    unsigned asked_in; /* the flow's round */
    bool answered;     /* it has answered since it was last doubted */
    int failures;      /* in a row, that may be its fault */
    int64_t waiting_until_ms;
    int64_t careful_until_ms;
    char *cause; /* why it is not open, or is doubted */
};

struct target *target_new(const char *name, bool is_http);
void target_free(void *target);

void target_set_cause(struct target *target, const char *cause);

/* Learns from a delivery's verdict. */
void target_observe(struct target *target, const struct row *row, int64_t max_wait_ms, int64_t now_ms);

/* Doubted: it gets one event at a time, with waits between, until it takes one. */
bool target_is_doubted(const struct target *target);

/* Slow: its rows may stay long, so they must not use up the others' memory. */
bool target_is_slow(const struct target *target, int64_t now_ms);

bool target_is_waiting(const struct target *target, int64_t now_ms);

/* How many more rows it may hold in memory, and how many it may have in flight. */
int target_room(const struct target *target, int64_t now_ms);
int target_max_in_flight(const struct target *target);

/* Whether there is nothing to remember about it. */
bool target_is_forgettable(const struct target *target, int64_t now_ms);
