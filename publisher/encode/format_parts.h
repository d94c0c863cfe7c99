/* The formats that format.c chooses among. Each adds to a message that is already rendered as plain. */
#pragma once

#include "encode/message.h"

MUST_CHECK bool format_cloudevents(const struct route *route, const struct event *event,
                                   struct message *message, struct error *err);
void format_masstransit(const struct route *route, const struct event *event, struct message *message);
