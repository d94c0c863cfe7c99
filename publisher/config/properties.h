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

/* Whether properties_set would refuse it. */
bool properties_refuses(const char *name, const char *value);

/* Once all are set: gives those that a token needs, and has the files watched that they name. */
MUST_CHECK bool properties_settle(struct config *config, struct error *err);
