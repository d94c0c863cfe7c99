/* What a call of the API asks for, from its query or its JSON body. The request's thread owns it. */
#pragma once

#include "admin/http.h"
#include "store/operator/filter.h"

enum argument_set {
    ARGUMENTS_FILTER = 1 << 0,
    ARGUMENTS_DESTINATION = 1 << 1,
    ARGUMENTS_LIMIT = 1 << 2,
    ARGUMENTS_GROUPS = 1 << 3,
    ARGUMENTS_REASON = 1 << 4,
    ARGUMENTS_SCOPE = 1 << 5, /* all, dry_run */
    ARGUMENTS_OUTBOX = 1 << 6,
    ARGUMENTS_HOURS = 1 << 7,
};

typedef struct {
    const char *outbox;
    struct filter filter;
    int limit;
    int hours;
    const char *const *groups;
    const char *reason;
    bool all;
    bool dry_run;

    json_t *source; /* owns the strings, but for those in the lists */
} api_arguments;

/* Refuses a name outside `accepted`, as a mistyped filter would otherwise widen a change. */
MUST_CHECK bool arguments_read(api_arguments *arguments, const struct http_request *request,
                               unsigned accepted, struct error *err);
void arguments_clear(api_arguments *arguments);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(api_arguments, arguments_clear)
