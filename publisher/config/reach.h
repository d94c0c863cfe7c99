/* Finds the routes that no event can reach. It may overlook one, but never names one that an event could
 * take. Pure; any thread. */
#pragma once

#include "base/settings.h"

/* An earlier route that leaves none of this one's events to it; or NULL. */
const struct route *reach_hidden_by(const struct settings *settings, const struct route *route);

/* An item of the route's match_headers that cannot hold together with another; or NULL. */
const char *reach_contradiction(const struct route *route);
