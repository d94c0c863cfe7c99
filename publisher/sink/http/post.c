#include "sink/http/post.h"

#include "base/reason.h"
#include "base/text.h"
#include "sink/shortage.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/socket.h>

enum {
    EXCERPT_CHARACTERS = 300,
    MAX_RESPONSE_BYTES = 65536, /* past this, a new connection is cheaper than reading on */
    SECRET_PATH_BYTES = 16,     /* a shorter path or query is taken for a name, not for a secret */
    MAX_RETRY_AFTER_S = 86400,
};

struct post {
    CURL *handle;
    const char *url;
    struct curl_slist *headers;
    GPtrArray *secrets;
    GString *response;
    int socket_errno; /* why no socket could be made, which libcurl does not tell */
    char failure[CURL_ERROR_SIZE];
};

static void start_library(void)
{
    CURLcode result = curl_global_init(CURL_GLOBAL_DEFAULT);

    if (result != CURLE_OK)
        g_error("cannot start libcurl: %s", curl_easy_strerror(result));
}

void post_prepare_library(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    pthread_once(&once, start_library);
}

static size_t keep_response(char *data, size_t size, size_t count, void *context)
{
    GString *response = g_string_append_len(context, data, (gssize)(size * count));

    return response->len <= MAX_RESPONSE_BYTES ? size * count : 0;
}

static curl_socket_t open_socket(void *context, curlsocktype purpose G_GNUC_UNUSED,
                                 struct curl_sockaddr *address)
{
    int fd = socket(address->family, address->socktype | SOCK_CLOEXEC, address->protocol);

    if (fd < 0)
        ((struct post *)context)->socket_errno = errno;
    return fd;
}

void post_set_transport(CURL *handle, int64_t timeout_ms)
{
    const char *authorities = g_getenv("SSL_CERT_FILE");

    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_TIMEOUT_MS, (long)timeout_ms);
    if (authorities && *authorities)
        curl_easy_setopt(handle, CURLOPT_CAINFO, authorities);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    /* Otherwise giving up a request waits for its name lookup, and so do all the others. */
    curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
#else
    curl_easy_setopt(handle, CURLOPT_PROTOCOLS, (long)(CURLPROTO_HTTP | CURLPROTO_HTTPS));
#endif
}

struct post *post_new(const char *url, const char *body, size_t size, int64_t timeout_ms)
{
    struct post *post = g_new0(struct post, 1);

    post_prepare_library();
    post->handle = curl_easy_init();
    if (!post->handle)
        g_error("libcurl is out of memory");
    post->url = url;
    post->secrets = g_ptr_array_new_with_free_func(g_free);
    post->response = g_string_new(NULL);
    post_set_transport(post->handle, timeout_ms);
    curl_easy_setopt(post->handle, CURLOPT_URL, url);
    curl_easy_setopt(post->handle, CURLOPT_USERAGENT, "outbox-publisher/" OUTBOX_VERSION);
    curl_easy_setopt(post->handle, CURLOPT_POSTFIELDSIZE_LARGE, (curl_off_t)size);
    curl_easy_setopt(post->handle, CURLOPT_POSTFIELDS, body ? body : "");
    curl_easy_setopt(post->handle, CURLOPT_WRITEFUNCTION, keep_response);
    curl_easy_setopt(post->handle, CURLOPT_WRITEDATA, post->response);
    curl_easy_setopt(post->handle, CURLOPT_OPENSOCKETFUNCTION, open_socket);
    curl_easy_setopt(post->handle, CURLOPT_OPENSOCKETDATA, post);
    curl_easy_setopt(post->handle, CURLOPT_ERRORBUFFER, post->failure);
    return post;
}

void post_free(struct post *post)
{
    if (!post)
        return;
    curl_easy_cleanup(post->handle);
    curl_slist_free_all(post->headers);
    g_ptr_array_free(post->secrets, TRUE);
    g_string_free(post->response, TRUE);
    g_free(post);
}

static void add_line(struct post *post, const char *line)
{
    post->headers = curl_slist_append(post->headers, line);
    if (!post->headers)
        g_error("libcurl is out of memory");
}

static bool has_header(const struct post *post, const char *name)
{
    size_t size = strlen(name);

    for (const struct curl_slist *line = post->headers; line; line = line->next)
        if (g_ascii_strncasecmp(line->data, name, size) == 0 && strchr(":;", line->data[size]))
            return true;
    return false;
}

void post_add_header(struct post *post, const char *name, const char *value)
{
    if (has_header(post, name))
        return;

    /* To libcurl, "name:" removes a header and "name;" is an empty one. */
    g_autofree char *line = g_strconcat(name, *value ? ": " : ";", value, NULL);

    add_line(post, line);
}

void post_hide(struct post *post, const char *secret)
{
    g_ptr_array_add(post->secrets, g_strdup(secret));
}

CURL *post_handle(struct post *post)
{
    add_line(post, "Expect:");
    if (!has_header(post, "content-type"))
        add_line(post, "Content-Type:");
    curl_easy_setopt(post->handle, CURLOPT_HTTPHEADER, post->headers);
    return post->handle;
}

long post_status(const struct post *post)
{
    long status = 0;

    curl_easy_getinfo(post->handle, CURLINFO_RESPONSE_CODE, &status);
    return status >= 200 ? status : 0;
}

/* The status decides, even if the rest of the response was cut short. */
bool post_is_acknowledged(const struct post *post)
{
    return post_status(post) / 100 == 2;
}

int64_t post_retry_after_ms(const struct post *post)
{
    curl_off_t seconds = 0;

    curl_easy_getinfo(post->handle, CURLINFO_RETRY_AFTER, &seconds);
    return CLAMP(seconds, 0, MAX_RETRY_AFTER_S) * 1000;
}

bool post_met_shortage(const struct post *post, CURLcode result, struct error *err)
{
    long connect_errno = 0;

    switch (post_status(post) ? CURLE_OK : result) {
    case CURLE_OUT_OF_MEMORY:
        return shortage_of_descriptors(err) || shortage_is(ENOMEM, err);
    case CURLE_COULDNT_CONNECT:
        curl_easy_getinfo(post->handle, CURLINFO_OS_ERRNO, &connect_errno);
        return shortage_is(post->socket_errno, err) || shortage_is((int)connect_errno, err);
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_RESOLVE_PROXY:
    case CURLE_SSL_CACERT_BADFILE:
        return shortage_of_descriptors(err) ||
               (strstr(post->failure, "thread failed to start") && shortage_is(EAGAIN, err));
    default:
        return false;
    }
}

static void hide_url(struct post *post)
{
    g_autoptr(GUri) uri = g_uri_parse(post->url, G_URI_FLAGS_ENCODED | G_URI_FLAGS_HAS_PASSWORD, NULL);

    if (!uri)
        return;

    const char *parts[] = {g_uri_get_path(uri), g_uri_get_query(uri)};
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++) {
        if (parts[i] && strlen(parts[i]) >= SECRET_PATH_BYTES)
            post_hide(post, parts[i]);
    }

    g_autofree char *login = g_uri_unescape_string(g_uri_get_userinfo(uri), NULL);
    if (!login)
        return;
    g_ptr_array_add(post->secrets, g_base64_encode((const guchar *)login, strlen(login)));
    if (strchr(login, ':'))
        post_hide(post, strchr(login, ':') + 1);
}

static char *excerpt(struct post *post)
{
    GString *response = post->response;

    for (size_t i = 0; i < response->len; i++) {
        if (!response->str[i] || g_ascii_isspace(response->str[i]))
            response->str[i] = ' ';
    }
    hide_url(post);
    for (guint i = 0; i < post->secrets->len; i++) {
        if (*(char *)post->secrets->pdata[i])
            g_string_replace(response, post->secrets->pdata[i], "[hidden]", 0);
    }

    g_autofree char *start = text_cut(g_strstrip(response->str), EXCERPT_CHARACTERS);
    return text_printable(start);
}

char *post_describe_failure(struct post *post, CURLcode result)
{
    long status = post_status(post);
    g_autofree char *detail =
        status ? excerpt(post) : text_printable(*post->failure ? post->failure : curl_easy_strerror(result));

    return status ? reason_of_response(status, detail) : g_strconcat("no HTTP answer: ", detail, NULL);
}
