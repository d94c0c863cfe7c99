/* Carries out an operator's request once, however often it comes. On the thread that owns `db`. */
#pragma once

#include "store/operator/changes.h"

enum {
    REQUEST_NOTE_BYTES = 2000 /* of a reason, or a destination's name */
};

struct request {
    const char *id;    /* of the caller's choice; without one, every call is a new request */
    json_t *arguments; /* with other arguments, the same id is another request */
    struct author author;
    bool dry_run;

    /* Makes the changes, through `record`, and fills in the answer. */
    bool (*work)(struct change_record *record, json_t *answer, const void *context, struct error *err);
    const void *context;
};

/* The answer begins as a copy of `blank`, which has `changed` as a count or a truth. It gains
 *   {repeated, finished, change}
 * `repeated` says that it is the answer to an earlier call. If that one is still at work after some seconds,
 * or was interrupted, `finished` is false. `change` is its number in the record, if it changed something. */
json_t *request_run(struct db *db, const struct request *request, const json_t *blank, struct error *err);
