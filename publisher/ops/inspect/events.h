/* Finds and shows events. ops/inspect/status.h has the conventions.
 *
 * An EVENT is {id, status, held, event_type, key, destination, correlation_id, created_at, deliver_at,
 * processed_at, attempts, error, partition, offset}. Its status is pending, processed, failed or cancelled;
 * `held` marks a pending one behind a failed one. */
#pragma once

#include "base/settings.h"
#include "store/operator/filter.h"

#include <jansson.h>

struct db;

/* {events: [EVENT], more}. A list by any status but processed is oldest first, and others newest first.
 */
json_t *ops_list(struct db *db, const struct settings *settings, const struct filter *filter,
                 const char *after, int limit, struct error *err);

/* An EVENT with {locked_by, locked_until, attempted, in_flight, waits_for, retry_at, held_by, headers,
 * payload, payload_encoding, payload_size, payload_cut}, or JSON null if there is no such event. `headers`
 * and `payload` are strings that hold the stored text, never parsed, and cut at 256 kB. The encoding is
 * "json", "text" or "base64"; a tombstone's payload is null. */
json_t *ops_event(struct db *db, const struct settings *settings, const char *id, struct error *err);

/* As ops_event, with an `error` that goes on with the start of the response. A response may quote the
 * payload, so every other report ends an error at the HTTP status. */
json_t *ops_event_with_response(struct db *db, const struct settings *settings, const char *id,
                                struct error *err);
