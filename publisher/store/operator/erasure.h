/* The steps of an erasure beside the events' own rows. On the thread that owns `db`. */
#pragma once

#include "store/db.h"

#include <jansson.h>

/* The row of sql/erase/reach.sql. */
json_t *erasure_reach(struct db *db, struct error *err);

/* Takes what is known of the events with `ids` out of the record of changes, the alarms and the inbox. It
 * adds to
 * `*found` how much of it there was. The events need not exist. */
MUST_CHECK bool erasure_forget(struct db *db, const char *const *ids, int64_t *found, struct error *err);

/* The rest of the transaction in which sql/erase/rows.sql gave those outcomes. */
MUST_CHECK bool erasure_complete(struct db *db, const json_t *outcomes, struct error *err);

/* On an append-only table, empties the originals of all events that were set aside. Outside a transaction, as
 * it may take long. */
MUST_CHECK bool erasure_of_originals(struct db *db, struct error *err);
