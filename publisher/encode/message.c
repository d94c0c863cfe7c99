#include "encode/message.h"

#include "encode/json_text.h"

#include <string.h>

void message_init(struct message *message)
{
    *message = (struct message){
        .headers = g_array_new(FALSE, FALSE, sizeof(struct message_header)),
        .members = g_string_new(NULL),
        .envelope = g_string_new(NULL),
        .names = g_string_chunk_new(256),
    };
}

void message_destroy(struct message *message)
{
    if (!message->headers)
        return;
    g_array_free(message->headers, TRUE);
    g_string_free(message->members, TRUE);
    g_string_free(message->envelope, TRUE);
    g_string_chunk_free(message->names);
    *message = (struct message){0};
}

const char *format_source(const struct route *route)
{
    return route->source ? route->source : "/outbox";
}

static bool is_json_type(const char *media_type)
{
    size_t size = strcspn(media_type, "; ");
    const char *end = media_type + size - MIN(size, strlen("/json"));

    return g_ascii_strncasecmp(end, "/json", strlen("/json")) == 0 ||
           g_ascii_strncasecmp(end, "+json", strlen("+json")) == 0;
}

static bool payload_is_json(const struct route *route, const struct event *event)
{
    return event->value_is_json || ((!route->content_type || is_json_type(route->content_type)) &&
                                    json_is_document(event->value, event->value_size));
}

const char *format_content_type(const struct route *route, const struct event *event,
                                const struct message *message)
{
    if (!event->value)
        return NULL;
    if (route->content_type && !event->value_is_json)
        return route->content_type;
    if (payload_is_json(route, event))
        return "application/json";

    struct message_header declared = headers_find(message->headers, "content-type");
    return declared.value && *declared.value ? declared.value : "application/octet-stream";
}

void envelope_add(GString *envelope, const char *name, const char *value, size_t size)
{
    if (envelope->str[envelope->len - 1] != '{')
        g_string_append_c(envelope, ',');
    json_append_quoted(envelope, name, strlen(name));
    g_string_append_c(envelope, ':');
    json_append_quoted(envelope, value, size);
}

void envelope_finish(struct message *message, const struct route *route, const struct event *event,
                     const char *name)
{
    GString *envelope = message->envelope;

    if (event->value && payload_is_json(route, event)) {
        g_string_append_printf(envelope, ",\"%s\":", name);
        g_string_append_len(envelope, event->value, (gssize)event->value_size);
    } else if (event->value) {
        g_autofree char *encoded = g_base64_encode((const guchar *)event->value, event->value_size);

        g_string_append_printf(envelope, ",\"%s_base64\":\"%s\"", name, encoded);
    }
    message->value = g_string_append_c(envelope, '}')->str;
    message->value_size = envelope->len;
}
