/* CloudEvents 1.0 in its Kafka and HTTP bindings, with the extensions for tracing and correlation. */
#include "encode/format.h"

#include "encode/json_text.h"

#include <string.h>

struct attribute {
    const char *name;
    const char *kafka_header;
    const char *http_header;
    const char *value; /* an attribute without a value, or with an empty one, is left out */
};

#define ATTRIBUTE(name, value)              \
    {                                       \
        name, "ce_" name, "ce-" name, value \
    }

static void append_member(GString *envelope, const char *name, const char *value)
{
    g_string_append_c(envelope, envelope->len ? ',' : '{');
    json_append_quoted(envelope, name, strlen(name));
    g_string_append_c(envelope, ':');
    json_append_quoted(envelope, value, strlen(value));
}

static void append_data(GString *envelope, const struct event *event)
{
    if (format_payload_is_json(event)) {
        g_string_append(envelope, ",\"data\":");
        g_string_append_len(envelope, event->value, (gssize)event->value_size);
    } else if (event->value) {
        g_autofree char *encoded = g_base64_encode((const guchar *)event->value, event->value_size);

        append_member(envelope, "data_base64", encoded);
    }
}

bool format_cloudevents(const struct route *route, const struct event *event, struct message *message,
                        struct error *err)
{
    if (!*event->id || !*event->event_type)
        return error_set(err, ERROR_FAILED, "a CloudEvent needs %s, and this event's is empty",
                         *event->id ? "a type" : "an id");

    GArray *headers = message->headers;
    GString *envelope = g_string_truncate(message->envelope, 0);
    bool structured = route->format == FORMAT_CLOUDEVENTS_STRUCTURED;
    const struct attribute attributes[] = {
        ATTRIBUTE("specversion", "1.0"),
        ATTRIBUTE("id", event->id),
        ATTRIBUTE("source", format_source(route)),
        ATTRIBUTE("type", event->event_type),
        ATTRIBUTE("time", message->created_at),
        ATTRIBUTE("correlationid", headers_find(headers, "correlation_id").value),
        ATTRIBUTE("traceparent", headers_find(headers, "traceparent").value),
        ATTRIBUTE("tracestate", headers_find(headers, "tracestate").value),
        {"datacontenttype", "content-type", "content-type", format_content_type(event, message)},
    };

    for (const struct attribute *each = attributes; each < attributes + G_N_ELEMENTS(attributes); each++) {
        const char *header = route->url ? each->http_header : each->kafka_header;

        if (!each->value || !*each->value)
            continue;
        if (structured) {
            headers_remove(headers, header);
            append_member(envelope, each->name, each->value);
        } else {
            headers_set(headers, header, each->value);
        }
    }
    if (structured) {
        append_data(envelope, event);
        message->value = g_string_append_c(envelope, '}')->str;
        message->value_size = envelope->len;
        headers_set(headers, "content-type", "application/cloudevents+json; charset=UTF-8");
    }
    return true;
}
