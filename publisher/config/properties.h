/* The user's properties for librdkafka, and those that are refused. Only main's thread. */
#pragma once

#include "config/loading.h"

struct reserved_property {
    const char *names;   /* with ", " between aliases */
    const char *allowed; /* likewise, the values that are accepted as they change nothing; or NULL */
    const char *refused; /* if set, the only value that is refused */
    const char *reason;
};

/* Ends with NULL names. */
extern const struct reserved_property reserved_properties[];

/* Replaces any earlier value; an empty or NULL one only removes it. */
MUST_CHECK bool properties_set(struct config *config, const char *name, const char *value, const char *origin,
                               struct error *err);
