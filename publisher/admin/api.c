#include "admin/api.h"

#include "admin/endpoints.h"
#include "admin/errand.h"
#include "admin/session.h"
#include "base/log.h"
#include "ops/members.h"
#include "ops/several.h"

enum {
    TIMEOUT_MS = 8000
};

struct task {
    struct call call;
    _Atomic bool *is_signed_out;
};

static json_t *run_task(struct db *db, const struct settings *outbox, const void *context, struct error *err)
{
    const struct task *task = context;

    if (!session_check(task->call.visitor, db, task->is_signed_out, err))
        return NULL;
    return task->call.endpoint->run(db, outbox, &task->call, err);
}

static json_t *be_counted(struct db *db G_GNUC_UNUSED, const struct settings *outbox G_GNUC_UNUSED,
                          const void *context G_GNUC_UNUSED, struct error *err G_GNUC_UNUSED)
{
    return json_object();
}

/* With several outboxes, a change must name those that it means. A count or an export is of just one. */
static bool check_choice(const GPtrArray *pools, const struct call *call, bool is_post, struct error *err)
{
    const struct errand count = {call->arguments->outbox, TIMEOUT_MS, .work = be_counted};

    if (is_post && !count.glob) {
        error_set(err, ERROR_USAGE, "there are several outboxes, so this call needs \"outbox\"");
        return error_hint(err, "give a name, or a pattern such as \"*\"");
    }
    if (!call->endpoint->is_export && call->arguments->expect == NOT_EXPECTING)
        return true;
    json_auto_t *chosen = errand_run(&count, pools, err);

    if (err->kind != ERROR_NONE || json_array_size(chosen) == 1)
        return err->kind == ERROR_NONE;
    error_set(err, ERROR_USAGE, "%s is for one outbox, and this call means %zu",
              is_post ? "\"expect\"" : "an export", json_array_size(chosen));
    return error_hint(err, "give its name as \"outbox\"");
}

static json_t *perform(const struct settings *settings, const GPtrArray *pools, const struct task *task,
                       struct error *err)
{
    const struct call *call = &task->call;
    bool is_post = g_str_equal(call->endpoint->method, "POST");
    const struct errand errand = {call->arguments->outbox, TIMEOUT_MS, is_post && !call->arguments->dry_run,
                                  .work = run_task, .context = task};

    if (settings->is_named && !check_choice(pools, call, is_post, err))
        return NULL;
    if (errand.is_change)
        log_info("%s asks for %s%s%s", call->visitor->name, call->endpoint->path, errand.glob ? " in " : "",
                 errand.glob ?: "");
    json_auto_t *reports = errand_run(&errand, pools, err);

    return err->kind == ERROR_NONE ? json_incref(reports) : NULL;
}

static enum http_status status_of(const struct error *err)
{
    if (err->kind == ERROR_USAGE)
        return HTTP_BAD_REQUEST;
    return err->kind == ERROR_UNAVAILABLE ? HTTP_UNAVAILABLE : HTTP_SERVER_ERROR;
}

static void present(const struct endpoint *endpoint, json_t *reports, bool is_named, struct http_reply *reply)
{
    json_t *first = json_array_get(reports, 0);

    if (!first && endpoint->missing) {
        http_refuse(reply, HTTP_NOT_FOUND, endpoint->missing, endpoint->missing_hint);
        return;
    }
    if (endpoint->is_export) {
        http_reply_text(reply, HTTP_OK, "application/jsonl", member_text_or(first, "lines", ""));
        reply->next = g_strdup(member_text(first, "next"));
        return;
    }
    if (!is_named)
        json_object_del(first, "outbox");
    json_t *result = is_named ? several_wrap(reports) : json_incref(first);
    bool is_refused = member_bool(first, "refused");

    if (is_refused)
        json_object_update_new(result,
                               json_pack("{s:s, s:n}", "error", member_text(first, "message"), "hint"));
    http_reply_json(reply, is_refused ? HTTP_CONFLICT : HTTP_OK, result);
}

void api_answer(const struct settings *settings, const GPtrArray *pools, const struct visitor *visitor,
                const struct http_request *request, struct http_reply *reply)
{
    const struct endpoint *endpoint = endpoints_find(request->path);
    g_auto(api_arguments) arguments = {0};
    json_auto_t *reports = NULL;
    _Atomic bool is_signed_out = false;
    struct error err = {0};

    if (!endpoint) {
        http_refuse(reply, HTTP_NOT_FOUND, "there is no such route", NULL);
        return;
    }
    if (!http_require_method(request, endpoint->method, reply))
        return;
    const char *id = request->path + strcspn(endpoint->path, "*");
    const struct task task = {{endpoint, visitor, id, &arguments}, &is_signed_out};

    if (arguments_read(&arguments, request, endpoint->arguments | ARGUMENTS_OUTBOX, &err))
        reports = perform(settings, pools, &task, &err);
    if (is_signed_out)
        access_refuse_stranger(reply);
    else if (!reports)
        http_refuse(reply, status_of(&err), err.message, err.hint);
    else
        present(endpoint, reports, settings->is_named, reply);
}
