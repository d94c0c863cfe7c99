/* Who may use the API and the page. It changes no more once it is made, so any thread may ask. */
#pragma once

#include "admin/http.h"
#include "base/settings.h"

enum access_method {
    ACCESS_BEARER,
    ACCESS_COOKIE,
    ACCESS_PROXY,
};

struct visitor {
    enum access_method method;
    char name[320];   /* as recorded with a change */
    char session[65]; /* with a cookie: names it, and is of no use to whoever reads it */
};

struct access;

struct access *access_new(const struct admin_settings *settings, struct error *err);
void access_free(struct access *access);

/* Whether there is any way in. */
bool access_is_on(const struct access *access);

/* Those that return false have put the refusal into `reply`. */
MUST_CHECK bool access_identify(const struct access *access, const struct http_request *request,
                                struct visitor *visitor, struct http_reply *reply);

/* Refuses what a page of another site made a browser send. */
MUST_CHECK bool access_check_origin(const struct access *access, const struct http_request *request,
                                    struct http_reply *reply);

/* Trades {"token": ...} for a cookie that every instance with the same token accepts. */
void access_sign_in(const struct access *access, const struct http_request *request,
                    struct http_reply *reply);
void access_remove_cookie(struct http_reply *reply);

/* Whether the request has a cookie that the form gave out and that has not run out. */
bool access_read_cookie(const struct access *access, const struct http_request *request,
                        struct visitor *visitor);

/* Puts into `reply` that the visitor is not signed in, and returns false. */
bool access_refuse_stranger(struct http_reply *reply);
