/* Where a relay gets the schemas of its routes. All relays of an instance share one, from their own threads.
 */
#pragma once

#include "encode/schema/schema.h"
#include "relay/sink.h"

struct registry {
    /* The schema with that id, or with 0 the one that the route names for `topic`. When it is ready, the
     * caller owns a reference in `*schema`; when it is unavailable, `why` has the cause. It never waits, and
     * the relay's thread is woken when an answer has changed. */
    enum readiness (*find)(struct registry *registry, const struct route *route, const char *topic, int id,
                           struct schema **schema, struct error *why);
};
