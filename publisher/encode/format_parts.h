/* What the files of core/format share. Each format adds to a message that is already rendered as plain. */
#pragma once

#include "encode/format.h"

bool format_payload_is_json(const struct event *event);

/* The payload's media type, or NULL for a tombstone. */
const char *format_content_type(const struct event *event, const struct message *message);

MUST_CHECK bool format_cloudevents(const struct route *route, const struct event *event,
                                   struct message *message, struct error *err);
void format_masstransit(const struct route *route, const struct event *event, struct message *message);
