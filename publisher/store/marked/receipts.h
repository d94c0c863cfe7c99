/* The events in the segments of an append-only table. Their rows never change: one that was sent gets a
 * receipt, and one that must wait is set aside, into a marked table. Both pass over deliveries that are not
 * appended. Only for store/marked/. */
#pragma once

#include "store/marked/parts.h"

/* Afterwards those that had been set aside are no longer appended, and their rows are still to be marked. */
MUST_CHECK bool receipts_write(struct marked *self, const GPtrArray *deliveries, struct error *err);

/* Afterwards their references are to the copies. */
MUST_CHECK bool receipts_set_aside(struct marked *self, const GPtrArray *deliveries, struct error *err);
