/* What the instance gives each of its threads. It outlives them, and none changes it. */
#pragma once

#include "instance/board.h"
#include "metrics/counters.h"
#include "sink/kafka/cluster.h"

struct shared {
    const struct settings *settings;
    struct counters *counters;
    struct board *board;
    struct cluster *cluster; /* NULL without kafka.brokers */
};

/* Whether it reaches both ends and no thread is stuck; else `err` says why. */
static inline bool shared_is_ready(const struct shared *shared, struct error *err)
{
    return board_is_healthy(shared->board, err) &&
           (!shared->cluster || cluster_is_reachable(shared->cluster, err));
}
