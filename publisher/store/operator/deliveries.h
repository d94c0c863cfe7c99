/* Where an event went, as its row says, or else where it will go, as relay/route.h decides. On the router's
 * thread.
 *
 * A DELIVERY is {destination, status, attempts, error, partition, offset, dead_letter_topic, held_by,
 * waits_for, retry_at}. Its status is the name of an event's, or "dropped" or "dead-lettered". */
#pragma once

#include "pg/params.h"
#include "relay/route.h"

#include <jansson.h>

/* Whether the headers can change where an event goes. */
bool routes_read_headers(const struct settings *settings);

/* The parameter of sql/ops/routing.sql. */
void deliveries_bind(db_params *params, const struct settings *settings, int max_header_characters);

/* At least one DELIVERY, for a row with `status` and the columns of sql/ops/routing.sql. */
json_t *deliveries_of(struct router *router, const json_t *row);

/* Replaces those columns by `deliveries`, and by the members that sum them up: `destination`, `held`,
 * `dropped` and `dead_lettered`. */
void deliveries_attach(struct router *router, json_t *row);

/* Whether its destination, or its dead-letter topic, should have it. */
bool delivery_was_sent(const json_t *delivery);

/* The item of such a list for that destination, or NULL. */
json_t *deliveries_find(const json_t *deliveries, const char *destination);

/* Whether the routes send such an event there. Each text but the last may be NULL. */
bool routes_lead_to(struct router *router, const char *event_type, const char *topic, const char *headers,
                    const char *destination);
