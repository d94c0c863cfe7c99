/* What the routes say of events, for a change to one of their branches. On the thread that owns `db`. */
#pragma once

#include "store/db.h"

/* The :plans of sql/branches/, as JSON. Free it with g_free.
 *   {"<id>": {branches: {"<destination>": {}}, stream: that of the event for `branch`}} */
char *plans_make(struct db *db, const struct settings *settings, const char *branch, const char *const *ids,
                 struct error *err);
