/* The bearer token of an HTTP route. Any thread. */
#pragma once

#include "base/settings.h"

/* The token as it is now, to be freed with g_free. The route must have `bearer` or `bearer_file`. */
char *bearer_read(const struct route *route, struct error *err);
