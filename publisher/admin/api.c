#include "admin/api.h"

#include "admin/arguments.h"
#include "admin/errand.h"
#include "admin/session.h"
#include "base/log.h"
#include "ops/change/change.h"
#include "ops/change/pause.h"
#include "ops/inspect/events.h"
#include "ops/inspect/inbox.h"
#include "ops/inspect/status.h"
#include "ops/inspect/trace.h"
#include "ops/several.h"
#include "store/operator/history.h"

#include <string.h>

enum operation {
    GET_STATUS,
    GET_FAILURES,
    GET_HISTORY,
    GET_EVENTS,
    GET_EVENT,
    GET_TRACE,
    GET_CHANGES,
    GET_INBOX,
    POST_CHANGE,
    POST_PAUSE,
    POST_RESUME,
};

enum {
    TIMEOUT_MS = 8000
};

enum {
    LIST = ARGUMENTS_FILTER | ARGUMENTS_LIMIT,
    CHANGE = ARGUMENTS_FILTER | ARGUMENTS_SCOPE | ARGUMENTS_REASON,
    PAUSE = ARGUMENTS_DESTINATION | ARGUMENTS_REASON,
};

static const struct endpoint {
    const char *method;
    const char *path;
    unsigned arguments;
    enum operation operation;
    enum change_action action; /* of POST_CHANGE */
} endpoints[] = {
    {"GET", "/api/status", 0, .operation = GET_STATUS},
    {"GET", "/api/failures", 0, .operation = GET_FAILURES},
    {"GET", "/api/history", ARGUMENTS_DESTINATION | ARGUMENTS_HOURS, .operation = GET_HISTORY},
    {"GET", "/api/events", LIST, .operation = GET_EVENTS},
    {"GET", "/api/events/*", 0, .operation = GET_EVENT},
    {"GET", "/api/trace/*", ARGUMENTS_GROUPS, .operation = GET_TRACE},
    {"GET", "/api/changes", ARGUMENTS_LIMIT, .operation = GET_CHANGES},
    {"GET", "/api/inbox", LIST, .operation = GET_INBOX},
    {"POST", "/api/retry", CHANGE, POST_CHANGE, .action = CHANGE_RETRY},
    {"POST", "/api/cancel", CHANGE, POST_CHANGE, .action = CHANGE_CANCEL},
    {"POST", "/api/replay", CHANGE, POST_CHANGE, .action = CHANGE_REPLAY},
    {"POST", "/api/pause", PAUSE, .operation = POST_PAUSE},
    {"POST", "/api/resume", PAUSE, .operation = POST_RESUME},
};

struct call {
    const struct endpoint *endpoint;
    const struct visitor *visitor;
    const char *id; /* what stands for the route's "*" */
    const api_arguments *arguments;
    _Atomic bool *is_signed_out;
};

static json_t *get_changes(struct db *db, int limit, struct error *err)
{
    json_t *changes = changes_read(db, NULL, limit, err);

    return changes ? json_pack("{s:o}", "changes", changes) : NULL;
}

static json_t *run_call(struct db *db, const struct settings *outbox, const void *context, struct error *err)
{
    const struct call *call = context;
    const api_arguments *arguments = call->arguments;
    const struct change change = {
        .action = call->endpoint->action,
        .filter = arguments->filter,
        .all = arguments->all,
        .dry_run = arguments->dry_run,
        .author = {call->visitor->name, arguments->reason},
    };

    if (!session_check(call->visitor, db, call->is_signed_out, err))
        return NULL;
    switch (call->endpoint->operation) {
    case GET_STATUS:
        return ops_status(db, outbox, err);
    case GET_FAILURES:
        return ops_failures(db, err);
    case GET_HISTORY:
        return history_read(db, arguments->filter.destination, arguments->hours, err);
    case GET_EVENTS:
        return ops_list(db, outbox, &arguments->filter, NULL, arguments->limit, err);
    case GET_EVENT:
        return ops_event_with_response(db, outbox, call->id, err);
    case GET_TRACE:
        /* It takes no inbox_url, which would let a visitor aim the server at any host. */
        return ops_trace(db, outbox, &(struct trace_request){.id = call->id, .groups = arguments->groups},
                         err);
    case GET_CHANGES:
        return get_changes(db, arguments->limit, err);
    case GET_INBOX:
        return ops_inbox_list(db, outbox, &arguments->filter, NULL, arguments->limit, err);
    case POST_CHANGE:
        return ops_change(db, outbox, &change, err);
    case POST_PAUSE:
    case POST_RESUME:
        return ops_pause(db, outbox,
                         &(struct pause_change){.pauses = call->endpoint->operation == POST_PAUSE,
                                                .destination = arguments->filter.destination,
                                                .author = change.author},
                         err);
    }
    g_assert_not_reached();
}

static bool find_endpoint(struct call *call, const char *path, struct http_reply *reply)
{
    for (size_t i = 0; i < G_N_ELEMENTS(endpoints); i++)
        if (g_pattern_match_simple(endpoints[i].path, path)) {
            call->endpoint = &endpoints[i];
            call->id = path + strcspn(endpoints[i].path, "*");
            return true;
        }
    http_refuse(reply, HTTP_NOT_FOUND, "there is no such route", NULL);
    return false;
}

static enum http_status status_of(const struct error *err)
{
    if (err->kind == ERROR_USAGE)
        return HTTP_BAD_REQUEST;
    return err->kind == ERROR_UNAVAILABLE ? HTTP_UNAVAILABLE : HTTP_SERVER_ERROR;
}

static json_t *perform(const struct settings *settings, const GPtrArray *pools, const struct call *call,
                       struct error *err)
{
    bool is_post = g_str_equal(call->endpoint->method, "POST");
    const struct errand errand = {call->arguments->outbox, TIMEOUT_MS, is_post && !call->arguments->dry_run,
                                  .work = run_call, .context = call};

    if (is_post && settings->is_named && !errand.glob) {
        error_set(err, ERROR_USAGE, "there are several outboxes, so this call needs \"outbox\"");
        error_hint(err, "give a name, or a pattern such as \"*\"");
        return NULL;
    }
    if (errand.is_change)
        log_info("%s asks for %s%s%s", call->visitor->name, call->endpoint->path, errand.glob ? " in " : "",
                 errand.glob ?: "");
    json_auto_t *reports = errand_run(&errand, pools, err);
    json_t *first = json_array_get(reports, 0);

    if (err->kind != ERROR_NONE)
        return NULL;
    if (!first && call->endpoint->operation == GET_EVENT)
        return json_null();
    if (settings->is_named)
        return several_wrap(reports);
    json_object_del(first, "outbox");
    return json_incref(first);
}

void api_answer(const struct settings *settings, const GPtrArray *pools, const struct visitor *visitor,
                const struct http_request *request, struct http_reply *reply)
{
    g_auto(api_arguments) arguments = {0};
    _Atomic bool is_signed_out = false;
    struct call call = {.visitor = visitor, .arguments = &arguments, .is_signed_out = &is_signed_out};
    struct error err = {0};

    if (!find_endpoint(&call, request->path, reply) ||
        !http_require_method(request, call.endpoint->method, reply))
        return;
    json_auto_t *result =
        arguments_read(&arguments, request, call.endpoint->arguments | ARGUMENTS_OUTBOX, &err)
            ? perform(settings, pools, &call, &err)
            : NULL;
    if (is_signed_out)
        access_refuse_stranger(reply);
    else if (!result)
        http_refuse(reply, status_of(&err), err.message, err.hint);
    else if (json_is_null(result))
        http_refuse(reply, HTTP_NOT_FOUND, "there is no such event", "it may have been purged");
    else
        http_reply_json(reply, HTTP_OK, json_incref(result));
}
