/* The source over a marked table: one whose rows are leased, marked and purged one by one. sql/marked/ and
 * sql/waiting/ have its statements. */
#pragma once

#include "relay/source.h"
#include "store/db.h"

/* It keeps both pointers. The connection should have DB_PLANS_INDEXED. */
struct source *marked_source_open(struct db *db, const struct settings *settings);
