/* An event as an element of a batch, with all that a request of its own would have told the receiver. */
#include "encode/format.h"

#include <string.h>

static void append_headers(GString *element, const GArray *headers, bool of_event)
{
    static const char *const own[] = {"id", "event_type", "created_at", NULL};

    for (guint i = 0; i < headers->len; i++) {
        const struct message_header *header = &g_array_index(headers, struct message_header, i);

        if (g_strv_contains(own, header->name) == of_event)
            envelope_add(element, header->name, header->value, header->value_size);
    }
}

void format_element(const struct route *route, const struct event *event, struct message *message)
{
    GString *element = g_string_assign(message->envelope, "{");
    const char *content_type = format_content_type(route, event, message);

    append_headers(element, message->headers, true);
    g_string_append(element, ",\"headers\":{");
    append_headers(element, message->headers, false);
    g_string_append_c(element, '}');
    if (content_type)
        envelope_add(element, "content_type", content_type, strlen(content_type));
    envelope_finish(message, route, event, "payload");
    headers_set(message->headers, "content-type", "application/json");
}
