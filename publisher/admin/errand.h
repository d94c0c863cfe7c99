/* Does one piece of a request's work for each outbox that it means. Databases are asked at the same time, so
 * one that is away costs its wait once. On the request's thread. */
#pragma once

#include "ops/pool.h"

#include <jansson.h>

struct errand {
    const char *glob; /* NULL for all */
    int timeout_ms;   /* as for pool_borrow */

    /* A kept connection may have died unnoticed. So a read that fails at once is run again, and a change,
     * which must not be, gets a new connection. */
    bool is_change;
    bool is_one_enough; /* in each database, it stops at its first success */

    /* On several threads at once. NULL is a failure, and JSON's null says that there is nothing to tell. */
    json_t *(*work)(struct db *db, const struct settings *outbox, const void *context, struct error *err);
    const void *context;
};

/* Returns the reports of ops/several.h. `err` has a failure if there was nothing but failures, or no outbox
 * matches; else it is of the kind ERROR_NONE. */
json_t *errand_run(const struct errand *errand, const GPtrArray *pools, struct error *err);
