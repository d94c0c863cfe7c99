#include "encode/message.h"

#include "encode/json_text.h"

void message_init(struct message *message)
{
    *message = (struct message){
        .headers = g_array_new(FALSE, FALSE, sizeof(struct message_header)),
        .members = g_string_new(NULL),
        .envelope = g_string_new(NULL),
    };
}

void message_destroy(struct message *message)
{
    if (!message->headers)
        return;
    g_array_free(message->headers, TRUE);
    g_string_free(message->members, TRUE);
    g_string_free(message->envelope, TRUE);
    *message = (struct message){0};
}

const char *format_source(const struct route *route)
{
    return route->source ? route->source : "/outbox";
}

bool format_payload_is_json(const struct event *event)
{
    return event->value && (event->value_is_json || json_is_document(event->value, event->value_size));
}

const char *format_content_type(const struct event *event, const struct message *message)
{
    if (!event->value)
        return NULL;
    if (format_payload_is_json(event))
        return "application/json";

    struct message_header declared = headers_find(message->headers, "content-type");
    return declared.value && *declared.value ? declared.value : "application/octet-stream";
}
