/* Which events an operator means, in the words that they typed. The caller owns the strings. Any thread. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* An event must match every member that is not NULL. */
struct filter {
    const char *const *ids; /* NULL-terminated */
    const char *status;     /* pending, held, delayed, failed, processed, dead-lettered or cancelled */
    const char *event_type; /* a shell glob */
    const char *key;
    const char *destination;
    const char *correlation_id;
    const char *error;    /* a part of the last error */
    const char *since;    /* of created_at: "2h" (ago), "2026-12-01" (UTC) or RFC 3339 */
    const char *until;    /* the same, and exclusive */
    const char *consumer; /* only for the inbox */
};

bool filter_is_empty(const struct filter *filter);

/* Without the spaces around it, also the invisible ones that come with a copy. Free it with g_free. */
char *filter_trim(const char *text);

/* Reads a time as `since` takes it, and returns it as PostgreSQL reads it. Free the result with g_free. */
char *filter_parse_time(const char *text, int64_t now_us, struct error *err);

/* The same for both of the filter's times. One that is not given stays NULL. */
MUST_CHECK bool filter_parse_period(const struct filter *filter, char **since, char **until,
                                    struct error *err);
