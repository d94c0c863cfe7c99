#include "admin/access.h"

#include "admin/address.h"

#include <inttypes.h>
#include <string.h>
#include <time.h>

#define COOKIE_NAME "outbox_session"

enum {
    SESSION_SECONDS = 12 * 60 * 60
};

struct access {
    char *token; /* NULL if there is none */
    const char *email_header;
    GStrv email_domains;
    GArray *proxies; /* of struct network */
};

/* A secret from a file or the clipboard often ends in a newline. NULL if nothing is left. */
static char *trim(const char *text)
{
    g_autofree char *copy = g_strdup(text);

    return copy && *g_strstrip(copy) ? g_steal_pointer(&copy) : NULL;
}

static GStrv split_list(const char *text)
{
    g_auto(GStrv) items = g_strsplit_set(text ? text : "", ", \t", -1);
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();

    for (char **item = items; *item; item++)
        if (**item)
            g_strv_builder_add(kept, *item);
    return g_strv_builder_end(kept);
}

static bool read_proxies(struct access *access, const char *list, struct error *err)
{
    g_auto(GStrv) items = split_list(list);

    for (char **item = items; *item; item++) {
        struct network network;

        if (!network_parse(*item, &network)) {
            error_set(err, ERROR_USAGE, "admin.trusted_proxies: \"%s\" is no address or network", *item);
            return error_hint(err, "write a list such as \"10.0.0.0/8, ::1\"");
        }
        g_array_append_val(access->proxies, network);
    }
    if (access->email_header && (access->proxies->len == 0 || !access->email_domains[0])) {
        error_set(err, ERROR_USAGE, "admin.email_header needs admin.trusted_proxies and admin.email_domains");
        return error_hint(err, "name the addresses of the sign-in proxy, and the domains of your operators");
    }
    return true;
}

struct access *access_new(const struct admin_settings *settings, struct error *err)
{
    struct access *access = g_new(struct access, 1);

    *access = (struct access){
        .token = trim(settings->token),
        .email_header = settings->email_header,
        .email_domains = split_list(settings->email_domains),
        .proxies = g_array_new(FALSE, FALSE, sizeof(struct network)),
    };
    if (read_proxies(access, settings->trusted_proxies, err))
        return access;
    access_free(access);
    return NULL;
}

void access_free(struct access *access)
{
    if (!access)
        return;
    g_free(access->token);
    g_strfreev(access->email_domains);
    g_array_unref(access->proxies);
    g_free(access);
}

bool access_is_on(const struct access *access)
{
    return access->token || access->email_header;
}

static char *sign(const struct access *access, const char *text)
{
    return g_compute_hmac_for_string(G_CHECKSUM_SHA256, (const guchar *)access->token, strlen(access->token),
                                     text, -1);
}

/* Compares signatures, which the sender cannot steer, so that the time it takes tells nothing. */
static bool same_secret(const struct access *access, const char *given, const char *expected)
{
    g_autofree char *one = sign(access, given);
    g_autofree char *other = sign(access, expected);

    return g_str_equal(one, other);
}

static bool is_token(const struct access *access, const char *given)
{
    g_autofree char *trimmed = trim(given);

    return access->token && trimmed && same_secret(access, trimmed, access->token);
}

/* A stem begins with the time at which the session runs out. */
static char *cookie_for(const struct access *access, const char *stem)
{
    g_autofree char *claim = g_strconcat("session until ", stem, NULL);
    g_autofree char *signature = sign(access, claim);

    return g_strconcat(stem, ".", signature, NULL);
}

bool access_read_cookie(const struct access *access, const struct http_request *request,
                        struct visitor *visitor)
{
    const char *cookie = http_cookie(request, COOKIE_NAME);

    if (!access->token || !cookie)
        return false;
    g_autofree char *stem = g_strndup(cookie, strcspn(cookie, "."));
    g_autofree char *expected = cookie_for(access, stem);
    g_autofree char *session = g_compute_checksum_for_string(G_CHECKSUM_SHA256, expected, -1);

    g_strlcpy(visitor->session, session, sizeof visitor->session);
    return g_ascii_strtoll(stem, NULL, 10) > time(NULL) && same_secret(access, cookie, expected);
}

bool access_refuse_stranger(struct http_reply *reply)
{
    return http_refuse(reply, HTTP_UNAUTHORIZED, "not signed in",
                       "send admin.token in the header `Authorization: Bearer ...`");
}

static const char *bearer_of(const struct http_request *request)
{
    static const char scheme[] = "Bearer ";
    const char *value = http_header(request, "Authorization");

    return value && g_ascii_strncasecmp(value, scheme, strlen(scheme)) == 0 ? value + strlen(scheme) : NULL;
}

/* The header's value, if the request comes straight from a trusted proxy. */
static const char *proxy_header(const struct access *access, const struct http_request *request,
                                const char *name)
{
    for (guint i = 0; name && i < access->proxies->len; i++)
        if (network_contains(&g_array_index(access->proxies, struct network, i), request->peer))
            return http_header(request, name);
    return NULL;
}

/* One address and no more: a proxy that appends to the client's own header makes a list. */
static bool is_operator(const struct access *access, const char *email)
{
    const char *at = strchr(email, '@');

    if (!at || at == email || strpbrk(email, ", \t") || !g_utf8_validate(email, -1, NULL) ||
        strlen(email) >= sizeof((struct visitor *)NULL)->name)
        return false;
    for (char **domain = access->email_domains; *domain; domain++)
        if (g_ascii_strcasecmp(at + 1, *domain + (**domain == '@')) == 0)
            return true;
    return false;
}

bool access_identify(const struct access *access, const struct http_request *request, struct visitor *visitor,
                     struct http_reply *reply)
{
    const char *email = proxy_header(access, request, access->email_header);
    bool by_bearer = is_token(access, bearer_of(request));

    if (email && is_operator(access, email)) {
        visitor->method = ACCESS_PROXY;
        g_strlcpy(visitor->name, email, sizeof visitor->name);
        return true;
    }
    if (by_bearer || access_read_cookie(access, request, visitor)) {
        g_autofree char *address = address_text(request->peer);

        visitor->method = by_bearer ? ACCESS_BEARER : ACCESS_COOKIE;
        g_snprintf(visitor->name, sizeof visitor->name, "admin.token from %s", address);
        return true;
    }
    if (email)
        return http_refuse(reply, HTTP_FORBIDDEN, "this account may not operate the outbox",
                           "its domain must be in admin.email_domains");
    if (!access->token)
        return http_refuse(reply, HTTP_FORBIDDEN, "the request did not come through the sign-in proxy",
                           "the proxy's address must be in admin.trusted_proxies");
    return access_refuse_stranger(reply);
}

/* Browsers send Sec-Fetch-Site only to HTTPS and localhost, and Origin with every POST. */
static bool is_same_origin(const struct access *access, const struct http_request *request)
{
    const char *site = http_header(request, "Sec-Fetch-Site");
    const char *origin = http_header(request, "Origin");

    if (site)
        return g_str_equal(site, "same-origin") || g_str_equal(site, "none");
    if (!origin)
        return true;
    const char *host = proxy_header(access, request, "X-Forwarded-Host");
    if (!host)
        host = http_header(request, "Host");
    const char *authority = strstr(origin, "://");
    return host && authority && g_ascii_strcasecmp(authority + strlen("://"), host) == 0;
}

bool access_check_origin(const struct access *access, const struct http_request *request,
                         struct http_reply *reply)
{
    const char *type = http_header(request, "Content-Type");

    if (!is_same_origin(access, request))
        return http_refuse(reply, HTTP_FORBIDDEN, "the request comes from another site",
                           "a proxy in front must pass the Host header on, or be trusted and set "
                           "X-Forwarded-Host");

    /* No form can send this type, and no script can without a preflight, which is never granted. */
    if (g_str_equal(request->method, "GET") || is_token(access, bearer_of(request)) ||
        (type && g_str_has_prefix(type, "application/json")))
        return true;
    return http_refuse(reply, HTTP_FORBIDDEN, "a change needs `Content-Type: application/json`", NULL);
}

/* With no Path, the cookie covers the folder that the page is served from, behind a proxy too. */
static void set_cookie(struct http_reply *reply, const char *value, int seconds, bool secure)
{
    reply->cookie = g_strdup_printf(COOKIE_NAME "=%s; Max-Age=%d; HttpOnly; SameSite=Strict%s", value,
                                    seconds, secure ? "; Secure" : "");
    http_reply_json(reply, HTTP_OK, json_object());
}

void access_sign_in(const struct access *access, const struct http_request *request, struct http_reply *reply)
{
    json_auto_t *body = json_loadb(request->body->str, request->body->len, 0, NULL);
    const char *origin = http_header(request, "Origin");

    if (!is_token(access, json_string_value(json_object_get(body, "token")))) {
        http_refuse(reply, HTTP_UNAUTHORIZED, "that is not the token", "it is the value of admin.token");
        return;
    }
    g_autofree char *unique = g_uuid_string_random();
    g_autofree char *stem = g_strdup_printf("%" PRId64 "-%s", (int64_t)time(NULL) + SESSION_SECONDS, unique);
    g_autofree char *cookie = cookie_for(access, stem);

    set_cookie(reply, cookie, SESSION_SECONDS, origin && g_str_has_prefix(origin, "https:"));
}

void access_remove_cookie(struct http_reply *reply)
{
    set_cookie(reply, "", 0, false);
}
