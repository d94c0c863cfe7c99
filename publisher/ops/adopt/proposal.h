/* Finds the outbox table in a database, and proposes the settings for it. It writes nothing. Main's thread.
 */
#pragma once

#include "ops/adopt/entries.h"
#include "store/db.h"
#include "store/table/table.h"

/* `name` is the table's, or NULL to look for it. The caller clears the proposal in either case. */
MUST_CHECK bool proposal_make(struct db *db, const char *name, struct proposal *proposal, struct error *err);
void proposal_clear(struct proposal *proposal);
