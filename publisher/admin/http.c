#include "admin/http.h"

#include "admin/address.h"
#include "admin/clients.h"
#include "base/log.h"

#include <microhttpd.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_HEAD_BYTES = 64 * 1024, /* a sign-in proxy's cookies and tokens are large */
    MAX_BODY_BYTES = 64 * 1024,
    CHUNK_BYTES = 32 * 1024,
};

static const char *const standing_headers[][2] = {
    {"Cache-Control", "no-store"},
    {"Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
                                "connect-src 'self'; base-uri 'none'; form-action 'none'; "
                                "frame-ancestors 'none'; require-trusted-types-for 'script'"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
};

struct http_server {
    struct MHD_Daemon *daemon;
    struct clients *clients;
    http_handler *handle;
    void *context;
};

struct header_search {
    const char *name;
    const char *value;
};

static enum MHD_Result match_header(void *context, enum MHD_ValueKind kind, const char *name,
                                    const char *value)
{
    struct header_search *search = context;

    (void)kind;
    if (g_ascii_strcasecmp(name, search->name) == 0)
        search->value = search->value ? "" : value;
    return MHD_YES;
}

const char *http_header(const struct http_request *request, const char *name)
{
    struct header_search search = {.name = name};

    MHD_get_connection_values(request->connection, MHD_HEADER_KIND, match_header, &search);
    return search.value;
}

const char *http_cookie(const struct http_request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_COOKIE_KIND, name);
}

static enum MHD_Result add_parameter(void *context, enum MHD_ValueKind kind, const char *name,
                                     size_t name_size, const char *value, size_t value_size)
{
    json_t **query = context;

    (void)kind;
    if (name_size == 0)
        return MHD_YES;
    if (g_utf8_validate_len(name, name_size, NULL) && !json_object_get(*query, name) &&
        g_utf8_validate_len(value, value_size, NULL) &&
        json_object_set_new(*query, name, json_string(value ? value : "")) == 0)
        return MHD_YES;
    json_decref(g_steal_pointer(query));
    return MHD_NO;
}

json_t *http_query(const struct http_request *request, struct error *err)
{
    json_t *query = json_object();

    MHD_get_connection_values_n(request->connection, MHD_GET_ARGUMENT_KIND, add_parameter, (void *)&query);
    if (!query)
        error_set(err, ERROR_USAGE, "a parameter of the query is given twice, or is not UTF-8 text");
    return query;
}

void http_reply_text(struct http_reply *reply, enum http_status status, const char *content_type,
                     const char *text)
{
    g_free(reply->body);
    reply->status = status;
    reply->content_type = content_type;
    reply->body = g_strdup(text);
}

void http_reply_json(struct http_reply *reply, enum http_status status, json_t *value)
{
    char *text = json_dumps(value, JSON_COMPACT | JSON_REAL_PRECISION(15));

    http_reply_text(reply, status, "application/json", text ? text : "null");
    free(text);
    json_decref(value);
}

bool http_refuse(struct http_reply *reply, enum http_status status, const char *message, const char *hint)
{
    g_autofree char *valid_message = g_utf8_make_valid(message, -1);
    g_autofree char *valid_hint = hint && *hint ? g_utf8_make_valid(hint, -1) : NULL;

    http_reply_json(reply, status, json_pack("{s:s, s:s?}", "error", valid_message, "hint", valid_hint));
    return false;
}

bool http_require_method(const struct http_request *request, const char *method, struct http_reply *reply)
{
    if (g_str_equal(request->method, method))
        return true;
    g_autofree char *hint = g_strconcat("use ", method, NULL);
    reply->allow = method;
    return http_refuse(reply, HTTP_METHOD_NOT_ALLOWED, "this route does not take that method", hint);
}

static struct client *client_of(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
}

static void answer(struct http_server *server, const struct http_request *request, struct http_reply *reply)
{
    log_set_context("admin");
    clients_set_answering(server->clients, client_of(request->connection), true);
    server->handle(server->context, request, reply);
}

/* A reply that is sent in parts, so that its size costs no memory. */
struct transfer {
    struct http_server *server;
    struct http_request request;
    struct http_reply part;
    const char *unsent; /* the rest of its body */
};

static void transfer_free(void *pointer)
{
    struct transfer *transfer = pointer;

    g_free(transfer->part.body);
    g_free(transfer->part.next);
    g_free(transfer);
}

static ssize_t transfer_read(void *pointer, uint64_t position G_GNUC_UNUSED, char *buffer, size_t room)
{
    struct transfer *transfer = pointer;

    while (!*transfer->unsent) {
        g_autofree char *after = g_steal_pointer(&transfer->part.next);

        if (!after)
            return MHD_CONTENT_READER_END_OF_STREAM;
        transfer->request.after = after;
        answer(transfer->server, &transfer->request, &transfer->part);
        if (transfer->part.status != HTTP_OK)
            return MHD_CONTENT_READER_END_WITH_ERROR;
        transfer->unsent = transfer->part.body;
    }
    size_t size = strnlen(transfer->unsent, room);

    memcpy(buffer, transfer->unsent, size);
    transfer->unsent += size;
    return (ssize_t)size;
}

static struct MHD_Response *make_response(struct http_server *server, const struct http_request *request,
                                          const struct http_reply *reply)
{
    const struct transfer transfer = {server, *request, *reply, reply->body};

    if (!reply->next)
        return MHD_create_response_from_buffer_with_free_callback(strlen(reply->body), reply->body, g_free);
    return MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, CHUNK_BYTES, transfer_read,
                                             g_memdup2(&transfer, sizeof transfer), transfer_free);
}

static enum MHD_Result send_reply(struct http_server *server, const struct http_request *request,
                                  struct http_reply *reply)
{
    g_autofree char *cookie = reply->cookie;
    struct MHD_Response *response = make_response(server, request, reply);

    MHD_add_response_header(response, "Content-Type", reply->content_type);
    for (size_t i = 0; i < G_N_ELEMENTS(standing_headers); i++)
        MHD_add_response_header(response, standing_headers[i][0], standing_headers[i][1]);
    if (cookie)
        MHD_add_response_header(response, "Set-Cookie", cookie);
    if (reply->allow)
        MHD_add_response_header(response, "Allow", reply->allow);
    if (reply->status == HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, "WWW-Authenticate", "Bearer realm=\"outbox\"");
    enum MHD_Result queued = MHD_queue_response(request->connection, reply->status, response);
    MHD_destroy_response(response);
    return queued;
}

/* Decided from the head, so that a body past the limit is never read. */
static bool accept_body(const struct http_request *request, struct http_reply *reply)
{
    const char *length = http_header(request, "Content-Length");

    if (http_header(request, "Transfer-Encoding"))
        return http_refuse(reply, HTTP_LENGTH_REQUIRED, "the request has no Content-Length", NULL);
    if (length && !g_ascii_string_to_unsigned(length, 10, 0, MAX_BODY_BYTES, NULL, NULL))
        return http_refuse(reply, HTTP_TOO_LARGE, "the request's body is larger than 64 kB",
                           "send fewer ids at a time, or use a filter");
    return true;
}

/* Called with the head, then with each piece of the body, then once more. `state` holds the body so far. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *piece,
                                  size_t *piece_size, void **state)
{
    struct http_server *server = context;
    struct http_reply reply = {0};
    struct http_request request = {
        .method = g_str_equal(method, "HEAD") ? "GET" : method,
        .path = path,
        .peer = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CLIENT_ADDRESS)->client_addr,
        .body = *state,
        .connection = connection,
    };

    (void)version;
    if (!request.body) {
        *state = g_string_new(NULL);
        return accept_body(&request, &reply) ? MHD_YES : send_reply(server, &request, &reply);
    }
    if (*piece_size > 0) {
        g_string_append_len(request.body, piece, (gssize)*piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    answer(server, &request, &reply);
    return send_reply(server, &request, &reply);
}

static void on_completed(void *context, struct MHD_Connection *connection, void **state,
                         enum MHD_RequestTerminationCode cause)
{
    struct http_server *server = context;

    (void)cause;
    if (*state)
        g_string_free(g_steal_pointer(state), TRUE);
    clients_set_answering(server->clients, client_of(connection), false);
}

static void on_connection(void *context, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode event)
{
    struct http_server *server = context;

    if (event == MHD_CONNECTION_NOTIFY_STARTED)
        *client =
            clients_add(server->clients,
                        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    else
        clients_remove(server->clients, *client);
}

struct http_server *http_server_start(const char *listen, http_handler *handle, void *context,
                                      struct error *err)
{
    int socket = address_listen(listen, err);

    if (socket < 0)
        return NULL;
    struct http_server *server = g_new(struct http_server, 1);
    *server = (struct http_server){.clients = clients_start(), .handle = handle, .context = context};

    /* The library's own limit leaves room for dropped connections that are still closing. */
    server->daemon = MHD_start_daemon(
        MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_THREAD_PER_CONNECTION | MHD_USE_ITC, 0, NULL, NULL, on_request,
        server, MHD_OPTION_LISTEN_SOCKET, socket, MHD_OPTION_CONNECTION_LIMIT, 4U * CLIENTS_MAX,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)MAX_HEAD_BYTES, MHD_OPTION_NOTIFY_CONNECTION,
        on_connection, server, MHD_OPTION_NOTIFY_COMPLETED, on_completed, server, MHD_OPTION_END);
    if (server->daemon)
        return server;
    close(socket);
    http_server_stop(server);
    error_set(err, ERROR_FAILED, "cannot start the HTTP server on %s", listen);
    return NULL;
}

void http_server_stop(struct http_server *server)
{
    if (!server)
        return;
    if (server->daemon)
        MHD_stop_daemon(server->daemon);
    clients_stop(server->clients);
    g_free(server);
}
