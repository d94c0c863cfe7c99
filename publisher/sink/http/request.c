#include "sink/http/request.h"

#include "base/text.h"
#include "encode/signature.h"
#include "sink/http/http.h"

#include <string.h>

enum {
    MAX_HEADER_BYTES = 32768
};

/* Percent-encodes what a header cannot carry. CloudEvents asks that of spaces and quotes as well, and
 * W3C Trace Context lets a tracestate hold a bare percent sign. */
static char *escape_value(const struct message_header *header)
{
    const char *also = g_str_has_prefix(header->name, "ce-")     ? "% \""
                       : strcmp(header->name, "tracestate") == 0 ? ""
                                                                 : "%";
    GString *escaped = g_string_sized_new(header->value_size);

    for (size_t i = 0; i < header->value_size; i++) {
        char c = header->value[i];
        bool would_be_trimmed = c == ' ' && (i == 0 || i == header->value_size - 1);

        if (!g_ascii_isprint(c) || strchr(also, c) || would_be_trimmed)
            g_string_append_printf(escaped, "%%%02X", (unsigned char)c);
        else
            g_string_append_c(escaped, c);
    }
    return g_string_free(escaped, FALSE);
}

static bool add_event_headers(struct post *post, GArray *headers, struct error *err)
{
    size_t size = 0;

    headers_repeat(headers, "id", "Idempotency-Key");
    for (guint i = 0; i < headers->len; i++) {
        const struct message_header *header = &g_array_index(headers, struct message_header, i);
        g_autofree char *value = escape_value(header);

        size += strlen(header->name) + strlen(value);
        if (size > MAX_HEADER_BYTES)
            return error_set(err, ERROR_FAILED, "%s takes the HTTP headers past their limit of %d bytes",
                             header->name, MAX_HEADER_BYTES);
        post_add_header(post, header->name, value);
    }
    return true;
}

static bool add_bearer(struct post *post, const struct route *route, struct error *err)
{
    if (!route->bearer && !route->bearer_file)
        return true;

    g_autofree char *token = bearer_read(route, err);
    if (!token)
        return false;

    g_autofree char *value = g_strconcat("Bearer ", token, NULL);
    post_add_header(post, "Authorization", value);
    post_hide(post, token);
    return true;
}

static bool add_signature(struct post *post, const struct delivery *delivery, const GArray *headers,
                          struct error *err)
{
    const char *secret = delivery->route->signing_secret;
    const struct encoded *encoded = delivery->encoded;

    if (!secret)
        return true;

    struct message_header id_header = headers_find(headers, "id");
    g_autofree char *id = escape_value(&id_header);
    g_autofree char *timestamp = g_strdup_printf("%" G_GINT64_FORMAT, g_get_real_time() / G_USEC_PER_SEC);
    g_autofree char *signature = signature_make(secret, id, timestamp, encoded->value, encoded->value_size);

    if (!signature)
        return error_set(err, ERROR_USAGE, "signing_secret must be whsec_ followed by base64");
    post_add_header(post, "webhook-id", id);
    post_add_header(post, "webhook-timestamp", timestamp);
    post_add_header(post, "webhook-signature", signature);
    post_hide(post, secret);
    post_hide(post, signature);
    return true;
}

struct post *request_new(struct delivery *delivery)
{
    const struct route *route = delivery->route;
    const struct encoded *encoded = delivery->encoded;
    g_autoptr(owned_post) post = post_new(route->url, encoded->value, encoded->value_size, route->timeout_ms);
    g_autoptr(GArray) headers = g_array_new(FALSE, FALSE, sizeof(struct message_header));
    struct error err;

    g_array_append_vals(headers, encoded->headers, encoded->header_count);
    if (!add_event_headers(post, headers, &err))
        delivery->verdict = VERDICT_REJECTED;
    else if (!add_bearer(post, route, &err) || !add_signature(post, delivery, headers, &err))
        delivery->verdict = VERDICT_UNAVAILABLE;
    else
        return g_steal_pointer(&post);
    delivery->reason = text_printable(err.message);
    return NULL;
}

/* Any other status, a 404 or a 401 too, is what a receiver that is broken or misconfigured gives everyone. */
static bool blames_the_event(long status)
{
    switch (status) {
    case 400: /* Bad Request */
    case 409: /* Conflict */
    case 413: /* Content Too Large */
    case 415: /* Unsupported Media Type */
    case 422: /* Unprocessable Content */
    case 431: /* Request Header Fields Too Large */
        return true;
    default:
        return false;
    }
}

/* Attempts: a shortage of our own costs the event none. */
void request_judge(struct delivery *delivery, struct post *post, CURLcode result)
{
    struct error shortage;

    if (post_is_acknowledged(post)) {
        delivery->verdict = VERDICT_DELIVERED;
    } else if (post_met_shortage(post, result, &shortage)) {
        delivery->verdict = VERDICT_UNAVAILABLE;
        delivery->reason = error_text(&shortage);
    } else {
        delivery->status = (int)post_status(post);
        delivery->verdict = blames_the_event(delivery->status) ? VERDICT_REJECTED : VERDICT_FAILED;
        delivery->reason = post_describe_failure(post, result);
        delivery->retry_after_ms = post_retry_after_ms(post);
    }
}
