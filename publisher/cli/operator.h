/* What the operator's commands share: filters, the author of a change, pauses. Only main's thread. */
#pragma once

#include "cli/command.h"
#include "ops/change/change.h"

enum {
    OPERATOR_QUICK_MS = 30 * 1000,
    OPERATOR_BULK_MS = 30 * 60 * 1000,
};

#define REASON_FLAG                                                 \
    {                                                               \
        "reason", FLAG_TEXT, "TEXT", .help = "Why, for the record." \
    }

#define REQUEST_FLAG                                                                             \
    {                                                                                            \
        "request-id", FLAG_TEXT, "ID",                                                           \
            .help = "The same command with this id acts only once, and then repeats its answer." \
    }

extern const struct flag filter_flags[];

/* From `filter_flags`, with the arguments as ids. It points into the invocation. */
struct filter operator_filter(const struct invocation *invocation);

/* user@host, and REASON_FLAG. */
struct author operator_author(const struct invocation *invocation);

/* Prints what a change's result says in words. */
void operator_print_message(const json_t *result);

/* Prints a section with the pauses of a status or a pause's result. */
void operator_print_pauses(json_t *result);
