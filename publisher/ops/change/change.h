/* Operators' changes to events. ops/inspect/status.h has the conventions. */
#pragma once

#include "store/operator/changes.h"
#include "store/operator/filter.h"

enum change_action {
    CHANGE_RETRY,
    CHANGE_CANCEL,
    CHANGE_REPLAY,
    CHANGE_COPY, /* a replay to one destination, from this process */
    CHANGE_ERASE,
    CHANGE_REPAIR, /* a replay by `reconcile` */
};

/* Told of long work as it goes. `report` may be NULL. */
struct progress {
    void (*report)(int64_t done, int64_t total, void *context);
    void *context;
};

struct change {
    enum change_action action;
    struct filter filter;
    const char *to; /* a copy's topic, or HTTP route */
    bool all;       /* without it, an empty filter is refused */
    bool dry_run;
    bool has_expect;
    int64_t expect;
    const char *request_id; /* see ops/change/request.h */
    struct author author;
    struct progress progress;
};

/* Changes the events that match when it begins, up to a thousand to a transaction.
 *   {action, dry_run, message, matched, refused, changed, uncertain, skipped, skips: [{id, why, message}],
 *    as in request_run}
 * `matched` is what a dry run would count. If `expect` is another number, the change is `refused` as a whole.
 * `uncertain` counts cancelled events that may have been sent all the same. `skips` has the first 100 of
 * `skipped`; `why` is not_found, wrong_status, in_flight, locked or erased. An erasure adds
 *   {erased_before, remnants, remains: [a sentence for each thing that it cannot reach]}
 * `remnants` counts what it took out of the record or the inbox about named events that it did not change.
 * A copy adds {to, stopped: {id, reason} or null}. It stops at the first event that the destination does not
 * take. */
json_t *ops_change(struct db *db, const struct settings *settings, const struct change *change,
                   struct error *err);
