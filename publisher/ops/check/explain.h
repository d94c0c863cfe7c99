/* Where an event would go, and why. It asks no server. Any thread. */
#pragma once

#include "base/event.h"
#include "config/config.h"

#include <jansson.h>

/* {event_type, ok, routes: [...], destinations: [...]}, as docs/commands.md describes. `entry` is the part of
 * the configuration that has the outbox's routes. */
json_t *explain_route(const struct config *entry, const struct settings *outbox, const struct event *event);
