/* Whether a command's routes are those that the outbox is served with. On the thread that owns `db`. */
#pragma once

#include "store/db.h"

/* A replay only makes rows pending, and the instances send them by their own routes. So this fails if the
 * settings have other routes, by which their user may expect the events to go. Settings without routes pass.
 */
MUST_CHECK bool served_check_routes(struct db *db, const struct settings *settings, struct error *err);
