/* Keeps the schemas that relays ask for, and fetches them on a thread of its own. The instance owns it. */
#pragma once

#include "relay/registry.h"

/* `changed` is called from that thread whenever an answer has changed. `settings` must outlive the cache. */
struct registry *registry_open(const struct registry_settings *settings, void (*changed)(void *context),
                               void *context);
void registry_close(struct registry *registry);

/* Starts to fetch the schemas of the routes that name one topic, so that their first events need not be
 * parked. */
void registry_expect(struct registry *registry, const struct settings *outbox);
