/* The topics and schemas that must exist, as far as the routes and the pending events tell. Any one thread.
 */
#pragma once

#include "relay/route.h"

struct demand {
    const struct settings *settings;
    struct router *router;
    GTree *topics;      /* name -> TRUE if only dead letters go there */
    GPtrArray *queries; /* of struct query: the schemas of those topics */
    bool lacks_headers; /* some topics could not be told without the events' headers */
};

/* It begins with the topics that the routes name. */
struct demand demand_new(const struct settings *settings);
void demand_clear(struct demand *demand);

/* Adds those of a pending row. `context` is the demand. */
void demand_for_row(const char *event_type, const char *topic, void *context);
