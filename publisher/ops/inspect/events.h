/* Finds and shows events. ops/inspect/status.h has the conventions.
 *
 * An EVENT is {id, status, held, delayed, dropped, dead_lettered, erased, event_type, key, destination,
 * correlation_id, created_at, deliver_at, processed_at, attempts, error, partition, offset, deliveries}. Its
 * status is pending, processed, failed or cancelled; `held` marks one that waits behind a failed one.
 * store/operator/deliveries.h describes its deliveries. */
#pragma once

#include "base/settings.h"
#include "store/operator/filter.h"

#include <jansson.h>

struct db;

/* {events: [EVENT], more, next, order}. `next` is the `after` of the following page, or null. With a cursor
 * of another outbox, the page is empty. docs/commands.md states the orders. */
json_t *ops_list(struct db *db, const struct settings *settings, const struct filter *filter,
                 const char *after, int limit, struct error *err);

/* The next page of events, or of an inbox's messages, as JSON lines; free them with g_free. `*cursor` is NULL
 * before the first page and after the last, and otherwise the caller's to free. */
char *ops_export(struct db *db, const struct settings *settings, const struct filter *filter, bool inbox,
                 char **cursor, struct error *err);

/* An EVENT with {locked_by, locked_until, attempted, in_flight, waits_for, retry_at, held_by, holds_back,
 * holds_back_cut}, or JSON null if there is no such event. */
json_t *ops_event_state(struct db *db, const struct settings *settings, const char *id, struct error *err);

/* The same with {headers, payload, payload_encoding, payload_size, payload_cut}. `headers` and `payload` are
 * strings that hold the stored text, never parsed, and cut at 256 kB. The encoding is "json", "text" or
 * "base64"; a tombstone's payload is null. */
json_t *ops_event(struct db *db, const struct settings *settings, const char *id, struct error *err);

/* As ops_event, with an `error` that goes on with the start of the response. A response may quote the
 * payload, so every other report ends an error at the HTTP status. */
json_t *ops_event_with_response(struct db *db, const struct settings *settings, const char *id,
                                struct error *err);
