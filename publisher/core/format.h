/* Turns an event into the headers and body that its route's format asks for. No I/O; any thread. */
#pragma once

#include "core/event.h"
#include "core/settings.h"

struct message_header {
    const char *name;
    const char *value;
    size_t value_size;
};

/* A rendered event. It points into the event and into its own buffers, and is valid until the next render.
 * One thread owns each message, and reuses it so that rendering seldom allocates. */
struct message {
    const char *value; /* NULL is a tombstone; the event's own pointer unless the format wraps the payload */
    size_t value_size;
    GArray *headers; /* of struct message_header */
    GStringChunk *strings;
};

void message_init(struct message *message);
void message_destroy(struct message *message);

/* Renders for Kafka, or for HTTP if the route has a url. A failure is the event's own fault; `err` says why.
 */
MUST_CHECK bool format_render(const struct route *route, const struct event *event, struct message *message,
                              struct error *err);
