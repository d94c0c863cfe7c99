/* Turns an event into the headers and body that its route's format asks for. No I/O; any thread. */
#pragma once

#include "encode/message.h"

/* Renders for Kafka, or for HTTP if the route has a url. The HTTP sink escapes the values, sends the last of
 * the headers that differ only in case, and adds the route's fixed ones. With a `batch`, the value is an
 * element of the request's array, and the content-type is the array's.
 * A failure is the event's own fault; `err` says why. */
MUST_CHECK bool format_render(const struct route *route, const struct event *event, struct message *message,
                              struct error *err);

/* The formats that it chooses among. Each adds to a message that is already rendered as plain. */
MUST_CHECK bool format_cloudevents(const struct route *route, const struct event *event,
                                   struct message *message, struct error *err);
void format_masstransit(const struct route *route, const struct event *event, struct message *message);

/* Wraps the payload and the headers in the JSON object that stands for the event in a batch. */
void format_element(const struct route *route, const struct event *event, struct message *message);
