/* One event's evidence at each boundary. ops/inspect/status.h has the conventions. */
#pragma once

#include "base/settings.h"

#include <jansson.h>

struct db;

struct trace_request {
    const char *id;
    const char *const *groups; /* Kafka consumer groups, NULL-terminated; may be NULL */
    const char *inbox_url;     /* a consumer's database; may be NULL */
};

/* It waits some seconds for a broker or inbox that is away, and then answers "unknown" for it.
 *   {id, event: as ops_event but without headers and payload, or null,
 *    changes: [as changes_read],
 *    boundaries: [{boundary, name, answer, evidence, destination}],
 *    missing: whether a topic lacks it, though the row says that it was sent there}
 * A boundary is "outbox" (written?), "broker" (accepted?), "group" (passed?) or "inbox" (applied?).
 * The answer is "yes", "no" or "unknown", and the evidence a sentence. The brokers and groups come once for
 * each destination. */
json_t *ops_trace(struct db *db, const struct settings *settings, const struct trace_request *request,
                  struct error *err);
