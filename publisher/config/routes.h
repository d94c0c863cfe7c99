/* What a route must have, and what it inherits. Only main's thread. */
#pragma once

#include "config/loading.h"

/* Makes room for `count` routes and the last one, with their defaults. */
void routes_allocate(struct config *config, size_t count);
MUST_CHECK bool routes_check(struct config *config, const struct route *route, const char *origin,
                             struct error *err);
void routes_inherit(struct config *config);
