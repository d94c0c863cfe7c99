/* `outbox run`: starts the service and the admin server, reloads them, and stops them in order. Only main's
 * thread. */
#pragma once

#include "config/config.h"

/* Until SIGTERM or SIGINT; if it `drains`, until nothing more can be sent now. */
MUST_CHECK bool daemon_run(struct config *config, bool drains, struct error *err);
