/* Decides when `run --drain` is over. Only main's thread. */
#pragma once

#include "instance/instance.h"
#include "store/db.h"

/* Waits until nothing more can be sent now. False, with the cause, unless every due event was delivered. */
MUST_CHECK bool drain_await(struct instance *instance, const struct settings *settings,
                            const struct counters *counters, struct db *db, struct error *err);
