/* The headers and body that are sent for an event, and what every format asks about them. No I/O. */
#pragma once

#include "base/event.h"
#include "base/settings.h"
#include "encode/headers.h"

#define GUID_SIZE (sizeof "00000000-0000-0000-0000-000000000000")

/* A rendered event. It points into the event and into its own buffers, and is valid until the next render.
 * One thread owns each message, and reuses it so that rendering seldom allocates. */
struct message {
    const char *value; /* NULL is a tombstone; the event's own pointer unless the format wraps the payload */
    size_t value_size;
    GArray *headers; /* of struct message_header; every format has `id` */

    GString *members;
    GString *envelope;
    GStringChunk *names;
    char created_at[sizeof "2026-01-01T00:00:00.000000Z"];
    char guids[2][GUID_SIZE];
};

void message_init(struct message *message);
void message_destroy(struct message *message);

/* The payload's media type, or NULL for a tombstone. */
const char *format_content_type(const struct route *route, const struct event *event,
                                const struct message *message);

/* The `source` that the route's CloudEvents carry. */
const char *format_source(const struct route *route);

/* Adds a string member to the JSON object that is open at the end of `envelope`. */
void envelope_add(GString *envelope, const char *name, const char *value, size_t size);

/* Ends the message's envelope with the payload, and makes it the value. JSON goes in as it is spelt, as the
 * member `name`; anything else in base64, with "_base64" after that name; a tombstone not at all. */
void envelope_finish(struct message *message, const struct route *route, const struct event *event,
                     const char *name);
