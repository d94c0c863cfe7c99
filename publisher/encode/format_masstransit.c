/* The headers that MassTransit's Kafka rider reads beside a bare JSON value. It ignores ids that are no
 * GUIDs, so other ids are turned into name-based ones. */
#include "encode/format.h"

#include <string.h>

enum {
    GUID_DIGITS = 32
};

static bool is_guid(const char *text)
{
    return g_uuid_string_is_valid(text) ||
           (strspn(text, "0123456789abcdefABCDEF") == GUID_DIGITS && !text[GUID_DIGITS]);
}

/* The version 5 UUID of `name` in the URL namespace. */
static const char *derive_guid(const char *name, char *out)
{
    static const guchar url_namespace[] = {0x6b, 0xa7, 0xb8, 0x11, 0x9d, 0xad, 0x11, 0xd1,
                                           0x80, 0xb4, 0x00, 0xc0, 0x4f, 0xd4, 0x30, 0xc8};
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_SHA1);

    g_checksum_update(checksum, url_namespace, sizeof url_namespace);
    g_checksum_update(checksum, (const guchar *)name, -1);
    const char *hex = g_checksum_get_string(checksum);
    char variant = "89ab"[g_ascii_xdigit_value(hex[16]) & 3];

    g_snprintf(out, GUID_SIZE, "%.8s-%.4s-5%.3s-%c%.3s-%.12s", hex, hex + 8, hex + 13, variant, hex + 17,
               hex + 20);
    return out;
}

void format_masstransit(const struct route *route, const struct event *event, struct message *message)
{
    const char *message_id = event->id;
    const char *correlation = headers_find(message->headers, "correlation_id").value;

    if (!is_guid(message_id)) {
        /* With the source, as two tables that count their ids both have an event 1. */
        g_autofree char *name = g_strconcat(format_source(route), "/", event->id, NULL);

        message_id = derive_guid(name, message->guids[0]);
    }
    headers_set(message->headers, "MessageId", message_id);
    if (correlation && *correlation)
        headers_set(message->headers, "CorrelationId",
                    is_guid(correlation) ? correlation : derive_guid(correlation, message->guids[1]));
    headers_repeat(message->headers, "traceparent", "MT-Activity-Id");
}
