#include "encode/format.h"

#include <string.h>

#define DAY_US (INT64_C(86400) * G_USEC_PER_SEC)
#define YEAR_1_US (-719162 * DAY_US)
#define YEAR_10000_US (2932897 * DAY_US)

/* Writes `number` in exactly `width` digits, and then `suffix`. */
static char *put_digits(char *out, int64_t number, int width, char suffix)
{
    for (int i = width - 1; i >= 0; i--, number /= 10)
        out[i] = (char)('0' + number % 10);
    out[width] = suffix;
    return out + width + 1;
}

/* RFC 3339 has four digits for the year, so the infinities become its first and last instant. */
static void write_time(char *out, int64_t time_us)
{
    int64_t since_us = CLAMP(time_us, YEAR_1_US, YEAR_10000_US - 1) - YEAR_1_US;
    int64_t second = since_us % DAY_US / G_USEC_PER_SEC;
    GDate date;

    g_date_clear(&date, 1);
    g_date_set_julian(&date, (guint32)(since_us / DAY_US) + 1);
    out = put_digits(out, g_date_get_year(&date), 4, '-');
    out = put_digits(out, g_date_get_month(&date), 2, '-');
    out = put_digits(out, g_date_get_day(&date), 2, 'T');
    out = put_digits(out, second / 3600, 2, ':');
    out = put_digits(out, second / 60 % 60, 2, ':');
    out = put_digits(out, second % 60, 2, '.');
    *put_digits(out, since_us % G_USEC_PER_SEC, 6, 'Z') = '\0';
}

static bool is_among(const GArray *headers, guint from, const char *name)
{
    while (from < headers->len && strcmp(g_array_index(headers, struct message_header, from).name, name) != 0)
        from++;
    return from < headers->len;
}

/* A row must not name the headers of an HTTP request. It gives the values of those that the route names. */
static void keep_passed_members(const struct route *route, GArray *headers)
{
    static const char *const always[] = {"correlation_id", "traceparent", "tracestate", NULL};
    const char *const *lists[] = {(const char *const *)route->pass_headers, always};
    guint members = headers->len;

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const char *const *name = lists[i]; name && *name; name++) {
            struct message_header header = headers_find(headers, *name);

            if (header.value && !is_among(headers, members, *name))
                g_array_append_val(headers, header);
        }
    g_array_remove_range(headers, 0, members);
}

static void add_fixed_headers(const struct route *route, struct message *message)
{
    for (char **pair = route->headers; pair && *pair; pair++) {
        const char *sign = strchr(*pair, '=');

        headers_set(message->headers, g_string_chunk_insert_len(message->names, *pair, sign - *pair),
                    sign + 1);
    }
}

static bool apply_format(const struct route *route, const struct event *event, struct message *message,
                         struct error *err)
{
    if (route->format == FORMAT_CLOUDEVENTS || route->format == FORMAT_CLOUDEVENTS_STRUCTURED)
        return format_cloudevents(route, event, message, err);
    if (route->format == FORMAT_MASSTRANSIT)
        format_masstransit(route, event, message);
    if (route->batch)
        format_element(route, event, message);
    else if (event->value && (route->url || (route->content_type && !event->value_is_json)))
        headers_set(message->headers, "content-type", format_content_type(route, event, message));
    return true;
}

bool format_render(const struct route *route, const struct event *event, struct message *message,
                   struct error *err)
{
    GArray *headers = g_array_set_size(message->headers, 0);

    g_string_chunk_clear(message->names);
    message->value = event->value;
    message->value_size = event->value ? event->value_size : 0;
    if (!headers_split(event->headers, headers, message->members, err))
        return false;
    if (route->url)
        keep_passed_members(route, headers);

    headers_set(headers, "id", event->id);
    if (route->format != FORMAT_DEBEZIUM) {
        write_time(message->created_at, event->created_at_us);
        headers_set(headers, "event_type", event->event_type);
        headers_set(headers, "created_at", message->created_at);
    }
    if (!apply_format(route, event, message, err))
        return false;
    if (!route->url)
        add_fixed_headers(route, message);
    return true;
}
