/* What `outbox check` asks of the database. It writes nothing. The connection's thread; free the texts with
 * g_free. */
#pragma once

#include "store/db.h"

/* Sets `*description` to the server's version, the database and the role. */
MUST_CHECK bool inspect_server(struct db *db, char **description, bool *durable, struct error *err);

/* Calls `take` for each pair of event type and topic in a sample of the pending rows. */
MUST_CHECK bool inspect_pending(struct db *db,
                                void (*take)(const char *event_type, const char *topic, void *context),
                                void *context, struct error *err);
