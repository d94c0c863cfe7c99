/* Decides, for each row that was read, whether it joins its stream in memory or waits in a lane.
 * Part of the flow. */
#pragma once

#include "core/scan.h"

/* Takes over the read's rows, and appends those that joined a stream to `admitted`.
 * A row that is known to have been delivered already comes with that verdict. */
void flow_admit(struct flow *flow, struct read *read, GPtrArray *admitted, int64_t now_ms);
