/* `outbox run`: starts the instance, the alarms and the admin server, and stops them in order. Only main's
 * thread. */
#pragma once

#include "base/settings.h"

/* Until SIGTERM or SIGINT; with `drain`, until nothing more can be sent now. */
MUST_CHECK bool daemon_run(const struct settings *settings, bool drain, struct error *err);
