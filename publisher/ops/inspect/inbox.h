/* What a consumer's inbox has received. ops/inspect/status.h has the conventions; `db` needs no outbox table.
 *
 * A MESSAGE is {status, received_at, consumer, source, id, event_type, correlation_id, body, body_cut}.
 * Its status is "accepted" or "conflict", from inbox_accept, or "recorded", from inbox_record. An accepted
 * one has no body; the others' is cut at 2,000 characters. */
#pragma once

#include "store/operator/filter.h"

#include <jansson.h>

struct db;

/* {installed, messages: [MESSAGE], more}, newest first. Without an inbox, `installed` is false.
 * The filter's status is one of the above, and its times are of received_at; a key, a destination or an
 * error is refused. */
json_t *ops_inbox_list(struct db *db, const struct filter *filter, const char *after, int limit,
                       struct error *err);

/* The same, of one event's id under any consumer and source, from the database at `url`. */
json_t *ops_inbox_find(const char *url, const char *id, struct error *err);
