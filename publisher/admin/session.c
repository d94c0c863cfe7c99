#include "admin/session.h"

#include "admin/errand.h"
#include "ops/members.h"
#include "store/operator/sessions.h"

enum {
    GLANCE_MS = 1000,
    SIGN_OUT_MS = 4000,
};

bool session_check(const struct visitor *visitor, struct db *db, _Atomic bool *has_ended, struct error *err)
{
    bool is_noted;

    if (visitor->method != ACCESS_COOKIE)
        return true;
    if (!store_session_has_ended(db, visitor->session, &is_noted, err))
        return false;
    if (is_noted)
        *has_ended = true;
    return !*has_ended || error_set(err, ERROR_USAGE, "this session was signed out");
}

struct question {
    const struct visitor *visitor;
    _Atomic bool *has_ended;
};

static json_t *ask(struct db *db, const struct settings *outbox G_GNUC_UNUSED, const void *context,
                   struct error *err)
{
    const struct question *question = context;

    return session_check(question->visitor, db, question->has_ended, err) ? json_null() : NULL;
}

bool session_has_ended(const struct visitor *visitor, const GPtrArray *pools)
{
    _Atomic bool has_ended = false;
    const struct question question = {visitor, &has_ended};
    const struct errand errand = {
        .timeout_ms = GLANCE_MS, .is_one_enough = true, .work = ask, .context = &question};

    if (visitor->method == ACCESS_COOKIE)
        json_decref(errand_run(&errand, pools, &(struct error){0}));
    return has_ended;
}

static json_t *note_end(struct db *db, const struct settings *outbox G_GNUC_UNUSED, const void *session,
                        struct error *err)
{
    return store_session_end(db, session, err) ? json_null() : NULL;
}

/* The browser keeps its cookie if no outbox could be told, so that it can try again. */
void session_sign_out(const struct visitor *visitor, const GPtrArray *pools, struct http_reply *reply)
{
    const struct errand errand = {.timeout_ms = SIGN_OUT_MS, .work = note_end, .context = visitor->session};
    struct error err = {0};
    json_auto_t *failures = errand_run(&errand, pools, &err);

    if (err.kind != ERROR_NONE) {
        error_prefix(&err, "the session cannot be ended");
        http_refuse(reply, HTTP_UNAVAILABLE, err.message,
                    "try again, or change admin.token to end all sessions");
        return;
    }
    access_remove_cookie(reply);
    if (json_array_size(failures) == 0)
        return;
    g_autofree char *warning = g_strdup_printf("The outbox %s%s could not be told, so a copy of the cookie "
                                               "may still work there. Changing admin.token "
                                               "ends all sessions.",
                                               member_text(json_array_get(failures, 0), "outbox"),
                                               json_array_size(failures) > 1 ? " and others" : "");

    http_reply_json(reply, HTTP_OK, json_pack("{s:s*}", "warning", warning));
}
