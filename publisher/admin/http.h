/* An HTTP server with limits on size and time; the only user of libmicrohttpd. Each connection has a thread,
 * on which the handler runs, so the handler may wait and must be safe to run many times at once. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <sys/socket.h>

enum http_status {
    HTTP_OK = 200,
    HTTP_BAD_REQUEST = 400,
    HTTP_UNAUTHORIZED = 401,
    HTTP_FORBIDDEN = 403,
    HTTP_NOT_FOUND = 404,
    HTTP_METHOD_NOT_ALLOWED = 405,
    HTTP_CONFLICT = 409,
    HTTP_LENGTH_REQUIRED = 411,
    HTTP_TOO_LARGE = 413,
    HTTP_SERVER_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
};

struct http_request {
    const char *method; /* HEAD arrives as GET */
    const char *path;
    const struct sockaddr *peer;
    GString *body;
    const char *after; /* the `next` of the part before, or NULL */
    struct MHD_Connection *connection;
};

/* The server frees `body`, `cookie` and `next`. With `next`, the body is only a part: once that is sent, the
 * handler gets the same request again for the next one. If it refuses that, the client sees a broken
 * transfer. */
struct http_reply {
    enum http_status status;
    const char *content_type;
    char *body;
    char *cookie;
    char *next;
    const char *allow;
};

typedef void http_handler(void *context, const struct http_request *request, struct http_reply *reply);

struct http_server;

struct http_server *http_server_start(const char *listen, http_handler *handle, void *context,
                                      struct error *err);

/* Waits for the handlers that are running. */
void http_server_stop(struct http_server *server);

/* NULL if it is absent. A header that comes twice says nothing for certain, and reads as "". */
const char *http_header(const struct http_request *request, const char *name);
const char *http_cookie(const struct http_request *request, const char *name);

/* The query's parameters as an object of strings, or NULL if one is repeated or not text. */
json_t *http_query(const struct http_request *request, struct error *err);

void http_reply_text(struct http_reply *reply, enum http_status status, const char *content_type,
                     const char *text);

/* Takes the reference to `value`. */
void http_reply_json(struct http_reply *reply, enum http_status status, json_t *value);

/* {"error": ..., "hint": ...}; the hint may be NULL. Returns false, for `return http_refuse(...)`. */
bool http_refuse(struct http_reply *reply, enum http_status status, const char *message, const char *hint);

/* Refuses a request with another method. */
MUST_CHECK bool http_require_method(const struct http_request *request, const char *method,
                                    struct http_reply *reply);
