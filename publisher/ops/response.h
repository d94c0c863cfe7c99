/* Shows what an HTTP receiver answered to an event. ops/status.h has the conventions. */
#pragma once

#include "ops/events.h"

/* As ops_event, with an `error` that goes on with the start of the response. A response may quote the
 * payload, so every other report ends an error at the HTTP status. */
json_t *ops_event_with_response(struct db *db, const struct settings *settings, const char *id,
                                struct error *err);
