/* The figures of the last day, by the minute. On the connection's thread. */
#pragma once

#include "store/db.h"

#include <jansson.h>

enum {
    HISTORY_DESTINATIONS = 20 /* the most that one minute tells of */
};

struct history_look {
    const json_t *figures; /* by destination, and "" for all: [published, backlog, failed, age in s] */
    int64_t elapsed_ms;    /* the time in which that many were published */
    int64_t watched_ms;    /* for how long this instance has looked without a break */
};

/* Whether that failure only says that the role has no right to the history. Its hint is then the GRANT. */
bool history_is_refused(const struct error *err);

MUST_CHECK bool history_record(struct db *db, const struct history_look *look, struct error *err);

/* {step_seconds, points: [{time, published, rate, backlog, failed, oldest_age_seconds}]}, oldest first, of
 * one destination, or with NULL of all. A point's figures are null if they are not known. */
json_t *history_read(struct db *db, const char *destination, int hours, struct error *err);
