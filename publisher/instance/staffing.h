/* Decides how many workers read the table. While one can keep up, it gets every partition, so that the
 * instance polls once and not once for each worker. The keeper's thread owns it; it starts zeroed. */
#pragma once

#include "instance/outbox.h"

enum {
    STAFFING_REVIEW_MS = 250
};

struct staffing {
    int64_t review_ms;
    int64_t calm_ms; /* until then all workers stay */
    uint64_t read;   /* events, at the last review */
};

void staffing_review(struct staffing *staffing, const struct outbox *outbox, int64_t now_ms);
