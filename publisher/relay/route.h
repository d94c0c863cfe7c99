/* Where an event goes. Pure functions of the settings; any thread. */
#pragma once

#include "base/event.h"
#include "base/settings.h"

enum {
    ROUTE_KEY_BYTES =
        65536 /* keys that agree this far are one stream's, so no more need be read of a giant */
};

/* The first route that matches; there always is one. */
const struct route *route_find(const struct settings *settings, const char *event_type);

/* Sets `name` to the event's destination: its topic, or the HTTP route's name. */
void route_destination(const struct settings *settings, const struct route *route, const struct event *event,
                       GString *name);

/* Names the event's stream; it is positive. An event without a key is a stream of its own. */
int64_t route_stream(int partition, const char *destination, const struct event *event);

/* Whether Kafka allows a topic of this name. */
bool route_topic_is_legal(const char *topic);

/* Changes whenever some event would get another destination. */
int64_t route_fingerprint(const struct settings *settings);

/* Also changes when some event would get another URL or format. */
int64_t route_full_fingerprint(const struct settings *settings);

/* Whether the destination is an HTTP route's name, and so no topic. */
bool route_is_http(const struct settings *settings, const char *destination);
