/* What a call of the API asks for, from its query or its JSON body. The request's thread owns it. */
#pragma once

#include "admin/http.h"
#include "store/operator/filter.h"

enum argument_set {
    ARGUMENTS_FILTER = 1 << 0,
    ARGUMENTS_DESTINATION = 1 << 1,
    ARGUMENTS_LIMIT = 1 << 2,
    ARGUMENTS_GROUPS = 1 << 3,
    ARGUMENTS_CHANGE = 1 << 4, /* reason, dry_run, request_id */
    ARGUMENTS_SCOPE = 1 << 5,  /* all, expect */
    ARGUMENTS_OUTBOX = 1 << 6,
    ARGUMENTS_HOURS = 1 << 7,
    ARGUMENTS_AFTER = 1 << 8,
    ARGUMENTS_CONSUMER = 1 << 9,
    ARGUMENTS_PERIOD = 1 << 10,
};

enum {
    NOT_EXPECTING = -1
};

typedef struct {
    const char *outbox;
    struct filter filter;
    int limit;
    const char *after;
    int hours;
    const char *const *groups;
    const char *reason;
    const char *request_id;
    int64_t expect;
    bool all;
    bool dry_run;

    json_t *source; /* owns the strings, but for those in the lists */
} api_arguments;

/* Refuses a name outside `accepted`, as a mistyped filter would otherwise widen a change. */
MUST_CHECK bool arguments_read(api_arguments *arguments, const struct http_request *request,
                               unsigned accepted, struct error *err);
void arguments_clear(api_arguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(api_arguments, arguments_clear)
