/* CloudEvents 1.0 in its Kafka and HTTP bindings, with the extensions for tracing and correlation. */
#include "encode/format.h"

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

/* In a batch an event has no headers of its own, so those that the route passes become extension attributes.
 * Their names have only small letters and digits, and never take the place of another attribute. */
static void add_extensions(const struct route *route, struct message *message)
{
    static const char *const standard[] = {
        "",     "specversion", "id",         "source",        "type", "time", "datacontenttype",
        "data", "traceparent", "tracestate", "correlationid", NULL};
    g_autoptr(GPtrArray) added = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GString) name = g_string_new(NULL);

    for (char **passed = route->pass_headers; *passed; passed++) {
        struct message_header header = headers_find(message->headers, *passed);

        g_string_truncate(name, 0);
        for (const char *at = *passed; *at; at++)
            if (g_ascii_isalnum(*at))
                g_string_append_c(name, g_ascii_tolower(*at));
        if (!header.value_size || g_strv_contains(standard, name->str) ||
            g_ptr_array_find_with_equal_func(added, name->str, g_str_equal, NULL))
            continue;
        envelope_add(message->envelope, name->str, header.value, header.value_size);
        g_ptr_array_add(added, g_strdup(name->str));
    }
}

bool format_cloudevents(const struct route *route, const struct event *event, struct message *message,
                        struct error *err)
{
    if (!*event->id || !*event->event_type)
        return error_set(err, ERROR_FAILED, "a CloudEvent needs %s, and this event's is empty",
                         *event->id ? "a type" : "an id");

    GArray *headers = message->headers;
    GString *envelope = g_string_assign(message->envelope, "{");
    bool structured = route->format == FORMAT_CLOUDEVENTS_STRUCTURED || route->batch;
    const struct attribute attributes[] = {
        ATTRIBUTE("specversion", "1.0"),
        ATTRIBUTE("id", event->id),
        ATTRIBUTE("source", format_source(route)),
        ATTRIBUTE("type", event->event_type),
        ATTRIBUTE("time", message->created_at),
        ATTRIBUTE("correlationid", headers_find(headers, "correlation_id").value),
        ATTRIBUTE("traceparent", headers_find(headers, "traceparent").value),
        ATTRIBUTE("tracestate", headers_find(headers, "tracestate").value),
        {"datacontenttype", "content-type", "content-type", format_content_type(route, event, message)},
    };

    for (const struct attribute *each = attributes; each < attributes + G_N_ELEMENTS(attributes); each++) {
        const char *header = route->url ? each->http_header : each->kafka_header;

        if (!each->value || !*each->value)
            continue;
        if (structured) {
            headers_remove(headers, header);
            envelope_add(envelope, each->name, each->value, strlen(each->value));
        } else {
            headers_set(headers, header, each->value);
        }
    }
    if (route->batch && route->pass_headers)
        add_extensions(route, message);
    if (structured) {
        envelope_finish(message, route, event, "data");
        headers_set(headers, "content-type",
                    route->batch ? "application/cloudevents-batch+json; charset=UTF-8"
                                 : "application/cloudevents+json; charset=UTF-8");
    }
    return true;
}
