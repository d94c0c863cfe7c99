#include "admin/api.h"

#include "admin/arguments.h"
#include "admin/pool.h"
#include "base/log.h"
#include "ops/change/change.h"
#include "ops/inspect/events.h"
#include "ops/inspect/inbox.h"
#include "ops/inspect/status.h"
#include "ops/inspect/trace.h"

#include <string.h>

enum {
    CONNECTIONS = 3,
    STATEMENT_TIMEOUT_MS = 8000,
};

struct api {
    const struct settings *settings;
    struct pool *pool;
};

struct call {
    const struct settings *settings;
    const struct visitor *visitor;
    const char *id; /* what stands for the route's "*" */
    const api_arguments *arguments;
};

static json_t *get_status(struct db *db, const struct call *call, struct error *err)
{
    (void)call;
    return ops_status(db, err);
}

static json_t *get_failures(struct db *db, const struct call *call, struct error *err)
{
    (void)call;
    return ops_failures(db, err);
}

static json_t *get_events(struct db *db, const struct call *call, struct error *err)
{
    return ops_list(db, call->settings, &call->arguments->filter, call->arguments->limit, err);
}

static json_t *get_event(struct db *db, const struct call *call, struct error *err)
{
    return ops_event_with_response(db, call->settings, call->id, err);
}

/* It takes no inbox_url, which would let a visitor aim the server at any host. */
static json_t *get_trace(struct db *db, const struct call *call, struct error *err)
{
    struct trace_request request = {.id = call->id, .groups = call->arguments->groups};

    return ops_trace(db, call->settings, &request, err);
}

static json_t *get_changes(struct db *db, const struct call *call, struct error *err)
{
    json_t *changes = changes_read(db, NULL, call->arguments->limit, err);

    return changes ? json_pack("{s:o}", "changes", changes) : NULL;
}

static json_t *get_inbox(struct db *db, const struct call *call, struct error *err)
{
    return ops_inbox_list(db, &call->arguments->filter, call->arguments->limit, err);
}

static json_t *change_events(struct db *db, const struct call *call, enum change_action action,
                             struct error *err)
{
    struct change change = {
        .action = action,
        .filter = call->arguments->filter,
        .all = call->arguments->all,
        .dry_run = call->arguments->dry_run,
        .author = {call->visitor->name, call->arguments->reason},
    };

    return ops_change(db, call->settings, &change, err);
}

static json_t *post_retry(struct db *db, const struct call *call, struct error *err)
{
    return change_events(db, call, CHANGE_RETRY, err);
}

static json_t *post_cancel(struct db *db, const struct call *call, struct error *err)
{
    return change_events(db, call, CHANGE_CANCEL, err);
}

static json_t *post_replay(struct db *db, const struct call *call, struct error *err)
{
    return change_events(db, call, CHANGE_REPLAY, err);
}

static json_t *set_paused(struct db *db, const struct call *call, bool paused, struct error *err)
{
    struct author author = {call->visitor->name, call->arguments->reason};

    return ops_pause(db, paused, call->arguments->filter.destination, &author, err);
}

static json_t *post_pause(struct db *db, const struct call *call, struct error *err)
{
    return set_paused(db, call, true, err);
}

static json_t *post_resume(struct db *db, const struct call *call, struct error *err)
{
    return set_paused(db, call, false, err);
}

enum {
    LIST = ARGUMENTS_FILTER | ARGUMENTS_LIMIT,
    CHANGE = ARGUMENTS_FILTER | ARGUMENTS_SCOPE | ARGUMENTS_REASON,
    PAUSE = ARGUMENTS_DESTINATION | ARGUMENTS_REASON,
};

static const struct endpoint {
    const char *method;
    const char *path;
    unsigned arguments;
    json_t *(*answer)(struct db *db, const struct call *call, struct error *err);
} endpoints[] = {
    {"GET", "/api/status", 0, get_status},
    {"GET", "/api/failures", 0, get_failures},
    {"GET", "/api/events", LIST, get_events},
    {"GET", "/api/events/*", 0, get_event},
    {"GET", "/api/trace/*", ARGUMENTS_GROUPS, get_trace},
    {"GET", "/api/changes", ARGUMENTS_LIMIT, get_changes},
    {"GET", "/api/inbox", LIST, get_inbox},
    {"POST", "/api/retry", CHANGE, post_retry},
    {"POST", "/api/cancel", CHANGE, post_cancel},
    {"POST", "/api/replay", CHANGE, post_replay},
    {"POST", "/api/pause", PAUSE, post_pause},
    {"POST", "/api/resume", PAUSE, post_resume},
};

struct job {
    const struct endpoint *endpoint;
    struct call call;
};

static json_t *run_job(struct db *db, void *context, struct error *err)
{
    const struct job *job = context;

    return job->endpoint->answer(db, &job->call, err);
}

static bool find_endpoint(struct job *job, const char *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(endpoints); i++)
        if (g_pattern_match_simple(endpoints[i].path, path)) {
            job->endpoint = &endpoints[i];
            job->call.id = path + strcspn(endpoints[i].path, "*");
            return true;
        }
    return false;
}

static enum http_status status_of(const struct error *err)
{
    if (err->kind == ERROR_USAGE)
        return HTTP_BAD_REQUEST;
    return err->kind == ERROR_UNAVAILABLE ? HTTP_UNAVAILABLE : HTTP_SERVER_ERROR;
}

static json_t *perform(struct api *api, struct job *job, struct error *err)
{
    if (g_str_equal(job->endpoint->method, "GET") || job->call.arguments->dry_run)
        return pool_read(api->pool, run_job, job, err);
    log_info("%s asks for %s", job->call.visitor->name, job->endpoint->path);
    return pool_change(api->pool, run_job, job, err);
}

void api_answer(struct api *api, const struct visitor *visitor, const struct http_request *request,
                struct http_reply *reply)
{
    g_auto(api_arguments) arguments = {0};
    struct job job = {.call = {.settings = api->settings, .visitor = visitor, .arguments = &arguments}};
    struct error err = {0};

    if (!find_endpoint(&job, request->path)) {
        http_refuse(reply, HTTP_NOT_FOUND, "there is no such route", NULL);
        return;
    }
    if (!http_require_method(request, job.endpoint->method, reply))
        return;
    json_t *result =
        arguments_read(&arguments, request, job.endpoint->arguments, &err) ? perform(api, &job, &err) : NULL;
    if (!result)
        http_refuse(reply, status_of(&err), err.message, err.hint);
    else if (json_is_null(result))
        http_refuse(reply, HTTP_NOT_FOUND, "there is no such event", "it may have been purged");
    else
        http_reply_json(reply, HTTP_OK, result);
}

struct api *api_new(const struct settings *settings)
{
    struct api *api = g_new(struct api, 1);

    *api = (struct api){settings, pool_new(&settings->database, "api", CONNECTIONS, STATEMENT_TIMEOUT_MS)};
    return api;
}

void api_free(struct api *api)
{
    if (!api)
        return;
    pool_free(api->pool);
    g_free(api);
}
