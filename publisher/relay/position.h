/* Which event numbers a relay has yet to see. Pure; the relay owns it.
 *
 * Numbers are drawn when events are inserted, but commits come in any order. So a scan may see 7 and 9, and 8
 * only later, or never if it was rolled back. 8 is then a gap. */
#pragma once

#include "relay/horizon.h"
#include "relay/ranges.h"

struct position {
    GArray *unread;   /* ranges: the gaps, and all above the highest number seen. Every scan asks for them */
    GArray *asleep;   /* ranges: gaps that only long transactions can fill. No scan asks for them... */
    GArray *long_ids; /* of int64_t: ...until one of these transactions has ended */
};

void position_init(struct position *position);
void position_destroy(struct position *position);

/* Moves past a scan of the unread numbers. `seen` are those that it saw, rising; it was dealt with up to
 * `reached`. The horizon must be from before the scan began. */
void position_advance(struct position *position, const GArray *seen, int64_t reached,
                      const struct horizon *horizon);

/* Makes the gaps that are asleep unread again. */
void position_wake(struct position *position);

/* Adds every number that has not been seen to `ranges`. */
void position_export(const struct position *position, GArray *ranges);
