/* Reads events to send copies of them. On the thread that owns `db`. */
#pragma once

#include "base/event.h"
#include "store/operator/changes.h"

struct original {
    const char *obstacle; /* as in sql/ops/obstacle.sql, or not_found; NULL if it may be copied */
    const char *status;
    bool is_too_large; /* and so has no content */
    struct event event;
    char bytes[];
};

/* How many bytes each of `ids` takes, as an array of int64_t. */
GArray *copies_weigh(struct db *db, const struct settings *settings, const char *const *ids,
                     struct error *err);

/* The events, in the order of `ids`, as an array that owns each struct original. Only those that `change` is
 * for may be copied. */
GPtrArray *copies_read(struct db *db, const struct settings *settings, const char *const *ids,
                       const struct event_change *change, bool has_content, struct error *err);
