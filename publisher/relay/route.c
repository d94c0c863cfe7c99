#include "relay/route.h"

#include <fnmatch.h>
#include <string.h>
#include <xxhash.h>

enum {
    MAX_TOPIC_LENGTH = 249,
    MAX_NAME_CHARACTERS = 500, /* an illegal name is stored too, in an index */
};

const struct route *route_find(const struct settings *settings, const char *event_type)
{
    const struct route *route = settings->routes;
    const struct route *last = route + settings->route_count - 1;

    while (route < last && fnmatch(route->event_type, event_type, 0) != 0)
        route++;
    return route;
}

void route_destination(const struct settings *settings, const struct route *route, const struct event *event,
                       GString *name)
{
    if (route->url) {
        g_string_assign(name, route->name);
    } else if (!route->topic && event->topic && *event->topic) {
        g_string_assign(name, event->topic);
    } else {
        g_string_assign(name, route->topic ? route->topic : settings->kafka.default_topic);
        g_string_replace(name, "{event_type}", event->event_type, 0);
    }
    if (name->len > MAX_NAME_CHARACTERS && g_utf8_strlen(name->str, -1) > MAX_NAME_CHARACTERS)
        g_string_truncate(name,
                          (gsize)(g_utf8_offset_to_pointer(name->str, MAX_NAME_CHARACTERS) - name->str));
}

/* Stored in the waiting table, so it must never change. */
static uint64_t hash_name(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strnlen(text, ROUTE_KEY_BYTES), seed) >> 1 | 1;
}

int64_t route_stream(int partition, const char *destination, const struct event *event)
{
    uint64_t seed = hash_name(destination, (uint64_t)partition);

    return (int64_t)(event->key ? hash_name(event->key, seed) : hash_name(event->id, ~seed));
}

bool route_topic_is_legal(const char *topic)
{
    size_t length = strspn(topic, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");

    return length > 0 && length <= MAX_TOPIC_LENGTH && topic[length] == '\0' && strcmp(topic, ".") != 0 &&
           strcmp(topic, "..") != 0;
}

static uint64_t mix(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, text ? strlen(text) + 1 : 0, hash);
}

int64_t route_fingerprint(const struct settings *settings)
{
    uint64_t hash = mix(0, settings->kafka.default_topic);

    for (size_t i = 0; i < settings->route_count; i++) {
        const struct route *route = &settings->routes[i];

        hash = mix(mix(mix(hash, route->event_type), route->topic), route->name);
    }
    return (int64_t)hash;
}

int64_t route_full_fingerprint(const struct settings *settings)
{
    uint64_t hash = (uint64_t)route_fingerprint(settings);

    for (size_t i = 0; i < settings->route_count; i++) {
        const struct route *route = &settings->routes[i];

        hash = mix(mix(hash + route->format, route->url), route->source);
    }
    return (int64_t)hash;
}

bool route_is_http(const struct settings *settings, const char *destination)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (settings->routes[i].url && strcmp(settings->routes[i].name, destination) == 0)
            return true;
    return false;
}
