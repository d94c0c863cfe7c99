/* How long a thread leaves an outbox alone after a failure, and what it says of it. One thread owns each; it
 * starts zeroed. */
#pragma once

#include "base/log.h"

enum {
    /* So long a statement waits for a lock, on a connection that other outboxes need. */
    SETBACK_LOCK_MS = 25
};

struct setback {
    int64_t resume_ms;
    struct error *cause; /* NULL while all is well, or the table has only just been locked */
    int64_t locked_ms;   /* since when it has been; else 0 */
    struct trouble trouble;
};

/* Takes the outcome of a step: `err` is NULL if that succeeded. */
void setback_note(struct setback *setback, const char *doing, const struct error *err);
void setback_destroy(struct setback *setback);
