/* What a consumer's inbox has received. ops/inspect/status.h has the conventions; `db` needs no outbox table.
 *
 * A MESSAGE is {status, received_at, consumer, source, id, event_type, correlation_id, body, body_cut,
 * body_note, content_hash, accepted}. Its status is "accepted" or "conflict", from inbox_accept, or
 * "recorded", from inbox_record. A body is cut at 2,000 characters, and `body_note` says why there is none. A
 * conflict has the delivery that came first as `accepted`: {received_at, content_hash, body_note}, or null
 * once it is purged. */
#pragma once

#include "base/settings.h"
#include "store/operator/filter.h"

#include <jansson.h>

struct db;

/* {installed, messages: [MESSAGE], more, next, order}, newest first, in pages as of ops_list. Without an
 * inbox, `installed` is false. The filter's status is one of the above, and its times are of received_at; a
 * key, a destination or an error is refused. */
json_t *ops_inbox_list(struct db *db, const struct settings *settings, const struct filter *filter,
                       const char *after, int limit, struct error *err);

/* Fails, with the remedy, if such a page says that there is no inbox. */
MUST_CHECK bool ops_inbox_require(const json_t *page, struct error *err);

/* {installed, messages}, of one event's id under any consumer and source, from the database at `url`. */
json_t *ops_inbox_find(const char *url, const char *id, struct error *err);
