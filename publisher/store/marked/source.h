/* The source over a PostgreSQL table. Its events are rows of a marked table, which are leased, marked and
 * purged one by one; those of an append-only table become such rows when they are set aside. Its statements
 * are in sql/marked/, waiting/, batches/, deliveries/ and append_only/. */
#pragma once

#include "relay/source.h"
#include "store/db.h"

/* It keeps both pointers. The connection should have DB_PLANS_INDEXED. */
struct source *marked_source_open(struct db *db, const struct settings *settings);
