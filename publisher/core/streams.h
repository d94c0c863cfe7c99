/* Keeps each stream in order: which of its rows may be in flight, and what its verdicts mean. Part of the
 * flow. */
#pragma once

#include "core/flow.h"

/* The ways out of a worker; each is a sink. */
enum way {
    WAY_MAIN,
    WAY_CAREFUL,
    WAY_HTTP,
    WAY_COUNT,
};

/* How many more rows the stream may hold in memory. Over HTTP they leave one at a time, so a long stream
 * would take all its destination's room from the others. */
int streams_room(const struct flow *flow, const struct target *target, int64_t lane);

/* Puts the row at the end of its stream. One that has a verdict already is not sent, but stops the stream. */
void streams_append(struct flow *flow, struct row *row, int64_t lane, int64_t now_ms);

/* Appends to `ready` the rows to send now, in order, asking `accepts` at most once about each way.
 * Streams that have stopped, and have nothing in flight, become outcomes. */
void streams_dispatch(struct flow *flow, bool (*accepts)(void *context, enum way way), void *context,
                      GPtrArray *ready[WAY_COUNT], int64_t now_ms);

/* Before the parked rows are written: fills the flow's `refiled` with the rows in memory whose stream has
 * later ones among those. If they stayed where they are in the table, the next owner would send them last. */
void streams_refile(struct flow *flow);

/* Takes back a dispatched row with its verdict. */
void streams_report(struct flow *flow, struct row *row, int64_t now_ms);
