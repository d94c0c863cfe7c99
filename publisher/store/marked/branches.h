/* What is stored about each destination of an event: the row's column outbox_deliveries, which docs/schema.md
 * describes, and the branches' entries and leases. Only for store/marked/. */
#pragma once

#include "store/marked/parts.h"

/* Gives the event the branches that the column's text names, unless that says nothing of any. */
void branches_parse(struct delivery *whole, const char *json);

/* Whether its mark is noted in that column. */
static inline bool branches_are_noted(const struct delivery *delivery)
{
    return delivery->reference.is_branch || delivery->reference.is_dead_letter;
}

/* How many deliveries from `first` on, in an array that is sorted by number, are branches of one event. */
guint branches_count_siblings(const GPtrArray *deliveries, guint first);

/* Whether those are all that the event has. */
bool branches_are_all(struct delivery *const *siblings, guint count);

/* Appends the patch, as sql/deliveries/patched.sql takes it, for siblings that were delivered or charged an
 * attempt. */
void branches_append_patch(GString *json, struct delivery *const *siblings, guint count);

/* The schema that it is to keep, or 0. One that was refused is free to get a newer one. */
static inline int branches_schema_of(const struct delivery *delivery)
{
    return delivery->verdict == VERDICT_REJECTED ? 0 : delivery->schema_id;
}
