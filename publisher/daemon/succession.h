/* Whether a new configuration may take the place of the one at work. Only main's thread. */
#pragma once

#include "config/config.h"

/* It tries the servers, for some seconds. `is_ready` says whether all is well under the old one. */
MUST_CHECK bool succession_is_safe(const struct config *old, bool is_ready, const struct config *config,
                                   struct error *err);
