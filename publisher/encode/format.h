/* Turns an event into the headers and body that its route's format asks for. No I/O; any thread. */
#pragma once

#include "encode/message.h"

/* Renders for Kafka, or for HTTP if the route has a url; the sink escapes HTTP's header values.
 * A failure is the event's own fault; `err` says why. */
MUST_CHECK bool format_render(const struct route *route, const struct event *event, struct message *message,
                              struct error *err);

/* The formats that it chooses among. Each adds to a message that is already rendered as plain. */
MUST_CHECK bool format_cloudevents(const struct route *route, const struct event *event,
                                   struct message *message, struct error *err);
void format_masstransit(const struct route *route, const struct event *event, struct message *message);
