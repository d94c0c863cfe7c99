#include "admin/endpoints.h"

#include "ops/change/change.h"
#include "ops/change/pause.h"
#include "ops/change/record.h"
#include "ops/inspect/events.h"
#include "ops/inspect/inbox.h"
#include "ops/inspect/status.h"
#include "ops/inspect/trace.h"
#include "store/operator/history.h"

#define UNUSED G_GNUC_UNUSED

static json_t *get_status(struct db *db, const struct settings *outbox, const struct call *call UNUSED,
                          struct error *err)
{
    return ops_status(db, outbox, err);
}

static json_t *get_failures(struct db *db, const struct settings *outbox UNUSED,
                            const struct call *call UNUSED, struct error *err)
{
    return ops_failures(db, err);
}

static json_t *get_history(struct db *db, const struct settings *outbox UNUSED, const struct call *call,
                           struct error *err)
{
    return history_read(db, call->arguments->filter.destination, call->arguments->hours, err);
}

static json_t *get_period(struct db *db UNUSED, const struct settings *outbox UNUSED, const struct call *call,
                          struct error *err)
{
    g_autofree char *since = NULL;
    g_autofree char *until = NULL;

    if (!filter_parse_period(&call->arguments->filter, &since, &until, err))
        return NULL;
    return json_pack("{s:s*, s:s*}", "since", since, "until", until);
}

static json_t *get_events(struct db *db, const struct settings *outbox, const struct call *call,
                          struct error *err)
{
    return ops_list(db, outbox, &call->arguments->filter, call->arguments->after, call->arguments->limit,
                    err);
}

static json_t *get_event(struct db *db, const struct settings *outbox, const struct call *call,
                         struct error *err)
{
    return ops_event_with_response(db, outbox, call->id, err);
}

/* It takes no inbox_url, which would let a visitor aim the server at any host. */
static json_t *get_trace(struct db *db, const struct settings *outbox, const struct call *call,
                         struct error *err)
{
    const struct trace_request request = {.id = call->id, .groups = call->arguments->groups};

    return ops_trace(db, outbox, &request, err);
}

static json_t *get_inbox(struct db *db, const struct settings *outbox, const struct call *call,
                         struct error *err)
{
    return ops_inbox_list(db, outbox, &call->arguments->filter, call->arguments->after,
                          call->arguments->limit, err);
}

static json_t *get_export(struct db *db, const struct settings *outbox, const struct call *call,
                          struct error *err)
{
    bool is_inbox = call->endpoint->variant;
    g_autofree char *cursor = g_strdup(call->arguments->after);
    g_autofree char *lines = ops_export(db, outbox, &call->arguments->filter, is_inbox, &cursor, err);

    return lines ? json_pack("{s:o, s:s?}", "lines", json_string_nocheck(lines), "next", cursor) : NULL;
}

static json_t *get_changes(struct db *db, const struct settings *outbox UNUSED, const struct call *call,
                           struct error *err)
{
    json_t *changes = changes_read(db, NULL, call->arguments->limit, err);

    return changes ? json_pack("{s:o}", "changes", changes) : NULL;
}

static json_t *get_grouped_changes(struct db *db, const struct settings *outbox UNUSED,
                                   const struct call *call, struct error *err)
{
    return ops_changes(db, call->arguments->after, call->arguments->limit, err);
}

static json_t *get_change(struct db *db, const struct settings *outbox UNUSED, const struct call *call,
                          struct error *err)
{
    return ops_changed(db, call->id, call->arguments->after, call->arguments->limit, err);
}

static json_t *post_change(struct db *db, const struct settings *outbox, const struct call *call,
                           struct error *err)
{
    const api_arguments *arguments = call->arguments;
    const struct change change = {
        .action = call->endpoint->variant,
        .filter = arguments->filter,
        .all = arguments->all,
        .dry_run = arguments->dry_run,
        .has_expect = arguments->expect != NOT_EXPECTING,
        .expect = arguments->expect,
        .request_id = arguments->request_id,
        .author = {call->visitor->name, arguments->reason},
    };

    return ops_change(db, outbox, &change, err);
}

static json_t *post_pause(struct db *db, const struct settings *outbox, const struct call *call,
                          struct error *err)
{
    const api_arguments *arguments = call->arguments;
    const struct pause_change change = {
        .pauses = call->endpoint->variant,
        .destination = arguments->filter.destination,
        .dry_run = arguments->dry_run,
        .request_id = arguments->request_id,
        .author = {call->visitor->name, arguments->reason},
    };

    return ops_pause(db, outbox, &change, err);
}

enum {
    PAGE = ARGUMENTS_LIMIT | ARGUMENTS_AFTER,
    INBOX = ARGUMENTS_FILTER | ARGUMENTS_CONSUMER,
    CHANGE = ARGUMENTS_FILTER | ARGUMENTS_SCOPE | ARGUMENTS_CHANGE,
    PAUSE = ARGUMENTS_DESTINATION | ARGUMENTS_CHANGE,
};

/* The first that matches applies. */
static const struct endpoint endpoints[] = {
    {"GET", "/api/status", 0, .run = get_status},
    {"GET", "/api/failures", 0, .run = get_failures},
    {"GET", "/api/history", ARGUMENTS_DESTINATION | ARGUMENTS_HOURS, .run = get_history},
    {"GET", "/api/period", ARGUMENTS_PERIOD, .run = get_period},
    {"GET", "/api/events", ARGUMENTS_FILTER | PAGE, .run = get_events},
    {"GET", "/api/events/*", 0, get_event, .missing = "there is no such event",
     .missing_hint = "check the id; an event that was sent or cancelled is purged after its retention"},
    {"GET", "/api/trace/*", ARGUMENTS_GROUPS, .run = get_trace},
    {"GET", "/api/inbox", INBOX | PAGE, .run = get_inbox},
    {"GET", "/api/export/events", ARGUMENTS_FILTER, get_export, false, .is_export = true},
    {"GET", "/api/export/inbox", INBOX, get_export, true, .is_export = true},
    {"GET", "/api/changes", ARGUMENTS_LIMIT, .run = get_changes},
    {"GET", "/api/changes/grouped", PAGE, .run = get_grouped_changes},
    {"GET", "/api/changes/*", PAGE, get_change, .missing = "there is no such change",
     .missing_hint = "the record keeps a change for 90 days"},
    {"POST", "/api/retry", CHANGE, post_change, .variant = CHANGE_RETRY},
    {"POST", "/api/cancel", CHANGE, post_change, .variant = CHANGE_CANCEL},
    {"POST", "/api/replay", CHANGE, post_change, .variant = CHANGE_REPLAY},
    {"POST", "/api/erase", CHANGE, post_change, .variant = CHANGE_ERASE},
    {"POST", "/api/pause", PAUSE, post_pause, .variant = true},
    {"POST", "/api/resume", PAUSE, post_pause, .variant = false},
};

const struct endpoint *endpoints_find(const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(endpoints); i++)
        if (g_pattern_match_simple(endpoints[i].path, path))
            return &endpoints[i];
    return NULL;
}
