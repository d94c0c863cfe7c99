/* Where an event goes. No I/O. One thread owns each router; the other functions are for any thread. */
#pragma once

#include "base/error.h"
#include "base/event.h"
#include "base/settings.h"

/* The destination of events that a route drops. No topic can have this name. */
#define ROUTE_DROPPED "(dropped)"

enum {
    ROUTE_KEY_BYTES =
        65536 /* keys that agree this far are one stream's, so no more need be read of a giant */
};

/* One of an event's destinations, and the route that gave it. */
struct target {
    const struct route *route;
    const char *destination; /* a topic, an HTTP route's name, or ROUTE_DROPPED */
    const char *fault;       /* why the event cannot go there, if its headers are the reason; else NULL */
};

struct router;

/* It keeps the pointer. */
struct router *router_new(const struct settings *settings);
void router_free(struct router *router);

typedef struct router event_router;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(event_router, router_free)

/* The event's targets, in the order of the routes: at least one, and no destination twice. They are valid
 * until the next call. */
const GArray *router_route(struct router *router, const struct event *event);

static inline const struct target *target_at(const GArray *targets, guint index)
{
    return &g_array_index(targets, struct target, index);
}

/* What one route made of an event. */
struct step {
    enum outcome {
        OUTCOME_OTHER_TYPE,
        OUTCOME_NOT_REACHED,
        OUTCOME_OTHER_HEADERS,
        OUTCOME_TAKEN,
        OUTCOME_NEEDLESS, /* it matches, but adds no target */
    } outcome;
    const char *unmet; /* the first of its match_headers that does not hold */
};

/* As router_route, and fills a step for each of the settings' routes. */
const GArray *router_explain(struct router *router, const struct event *event, struct step *steps);

/* Whether an event can be sent there. If not, that is the event's own fault. */
MUST_CHECK bool route_check_target(const struct settings *settings, const struct target *target,
                                   struct error *err);

/* Where the event goes when the route has given up on it, until the next event is routed; or NULL, with the
 * reason. */
const char *router_dead_letter_topic(struct router *router, const struct route *route,
                                     const struct event *event, struct error *err);

/* Names the event's stream; it is positive. An event without a key is a stream of its own. */
int64_t route_stream(int partition, const char *destination, const struct event *event);

/* Changes whenever some event would get another destination or dead-letter topic. */
int64_t route_fingerprint(const struct settings *settings);

/* Also changes when some event would get another URL or format. */
int64_t route_full_fingerprint(const struct settings *settings);

/* The last route, which takes the events that no other does. */
const struct route *route_default(const struct settings *settings);

/* Whether a glob matches only its own text. */
bool route_glob_is_plain(const char *glob);

/* The first HTTP route of that name; NULL if the destination is a topic. */
const struct route *route_of_url(const struct settings *settings, const char *destination);
