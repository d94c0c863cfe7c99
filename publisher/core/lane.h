/* Names the queues that a partition's rows wait in; docs/architecture.md explains them. Pure; any thread. */
#pragma once

#include "base/event.h"

enum {
    LANE_HOT = 0, /* new rows, and processed ones */
    LANE_FAILED = -1,
    LANE_DELAYED = -2,
    LANE_CANCELLED = -3,
    LANE_EDITED = -4,   /* only while the UPDATE runs that takes a row out of its stream */
    LANE_NOTICES = -10, /* no row's; an id below it in the table of lanes asks for the lanes to be rebuilt */
};

/* Both are positive. An event without a key is a stream of its own. */
int64_t lane_of_destination(int partition, const char *destination);
int64_t lane_of_stream(int64_t destination_lane, const struct event *event);
