#include "sink/http/request.h"

#include "base/text.h"
#include "encode/signature.h"
#include "sink/http/http.h"

#include <string.h>

enum {
    MAX_HEADER_BYTES = 32768,
    SECRET_BYTES = 6, /* a shorter value of a fixed header would be found all over a response */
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

/* From the last to the first, so that a format's own headers win over those that the row passes. */
static bool add_event_headers(struct post *post, const struct encoded *encoded, const char *id,
                              struct error *err)
{
    size_t size = strlen(id);

    for (guint i = encoded->header_count; i-- > 0;) {
        const struct message_header *header = &encoded->headers[i];
        g_autofree char *value = escape_value(header);

        size += strlen(header->name) + strlen(value);
        if (size > MAX_HEADER_BYTES)
            return error_set(err, ERROR_FAILED, "%s takes the HTTP headers past their limit of %d bytes",
                             header->name, MAX_HEADER_BYTES);
        post_add_header(post, header->name, value);
    }
    return true;
}

/* A value may be a secret, or end in one, as "Token 1234567" does. */
static void add_fixed_headers(struct post *post, const struct route *route)
{
    for (char **pair = route->headers; pair && *pair; pair++) {
        g_auto(GStrv) parts = g_strsplit(*pair, "=", 2);
        const char *value = g_strstrip(parts[1]);
        const char *last_word = strrchr(value, ' ') ? strrchr(value, ' ') + 1 : value;

        post_add_header(post, parts[0], value);
        if (strlen(value) >= SECRET_BYTES)
            post_hide(post, strlen(last_word) >= SECRET_BYTES ? last_word : value);
    }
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

static bool add_signature(struct post *post, const char *secret, const char *id, const char *body,
                          size_t size, struct error *err)
{
    if (!secret)
        return true;

    g_autofree char *timestamp = g_strdup_printf("%" G_GINT64_FORMAT, g_get_real_time() / G_USEC_PER_SEC);
    g_autofree char *signature = signature_make(secret, id, timestamp, body, size);

    if (!signature)
        return error_set(err, ERROR_USAGE, "signing_secret must be whsec_ followed by base64");
    post_add_header(post, "webhook-id", id);
    post_add_header(post, "webhook-timestamp", timestamp);
    post_add_header(post, "webhook-signature", signature);
    post_hide(post, secret);
    post_hide(post, signature);
    return true;
}

/* Duplicates: two batches have the same id only if they have the same events, in the same order. So a
 * receiver that skips a request whose id it knows loses nothing. */
static char *make_id(const GPtrArray *deliveries)
{
    const struct delivery *first = deliveries->pdata[0];

    if (!first->route->batch)
        return escape_value(&(struct message_header){"id", first->event.id, strlen(first->event.id)});

    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA256);
    for (guint i = 0; i < deliveries->len; i++) {
        const char *id = ((const struct delivery *)deliveries->pdata[i])->event.id;

        g_checksum_update(checksum, (const guchar *)id, (gssize)strlen(id) + 1);
    }
    return g_strdup_printf("batch_%.32s", g_checksum_get_string(checksum));
}

static void write_array(const GPtrArray *deliveries, GString *body)
{
    g_string_truncate(body, 0);
    for (guint i = 0; i < deliveries->len; i++) {
        const struct encoded *element = ((const struct delivery *)deliveries->pdata[i])->encoded;

        g_string_append_c(body, i ? ',' : '[');
        g_string_append_len(body, element->value, (gssize)element->value_size);
    }
    g_string_append_c(body, ']');
}

static void add_array_type(struct post *post, const struct encoded *element)
{
    for (guint i = 0; i < element->header_count; i++)
        if (strcmp(element->headers[i].name, "content-type") == 0)
            post_add_header(post, "content-type", element->headers[i].value);
}

/* The first header of a name is the one sent. So those of the route come before any that a row has a say in.
 */
struct post *request_new(const GPtrArray *deliveries, GString *body, struct outcome *outcome)
{
    const struct delivery *first = deliveries->pdata[0];
    const struct route *route = first->route;

    g_assert(deliveries->len <= (guint)MAX(route->batch, 1));
    if (route->batch)
        write_array(deliveries, body);
    const char *bytes = route->batch ? body->str : first->encoded->value;
    size_t size = route->batch ? body->len : first->encoded->value_size;
    g_autoptr(owned_post) post = post_new(route->url, bytes, size, route->timeout_ms);
    g_autofree char *id = make_id(deliveries);
    struct error err;

    if (!add_bearer(post, route, &err) ||
        !add_signature(post, route->signing_secret, id, bytes, size, &err)) {
        *outcome = (struct outcome){.verdict = VERDICT_UNAVAILABLE, .reason = text_printable(err.message)};
        return NULL;
    }
    if (*id)
        post_add_header(post, "Idempotency-Key", id);
    add_fixed_headers(post, route);
    if (route->batch) {
        add_array_type(post, first->encoded);
    } else if (!add_event_headers(post, first->encoded, id, &err)) {
        *outcome = (struct outcome){.verdict = VERDICT_REJECTED, .reason = text_printable(err.message)};
        return NULL;
    }
    return g_steal_pointer(&post);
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
struct outcome request_judge(struct post *post, CURLcode result)
{
    long status = post_status(post);
    struct error shortage;

    if (post_is_acknowledged(post))
        return (struct outcome){.verdict = VERDICT_DELIVERED};
    if (post_met_shortage(post, result, &shortage))
        return (struct outcome){.verdict = VERDICT_UNAVAILABLE, .reason = error_text(&shortage)};
    return (struct outcome){blames_the_event(status) ? VERDICT_REJECTED : VERDICT_FAILED,
                            post_describe_failure(post, result), (int)status, post_retry_after_ms(post)};
}
