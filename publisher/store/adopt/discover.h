/* The tables that `outbox init` chooses among. It writes nothing. Main's thread. */
#pragma once

#include "store/db.h"

/* Finds the tables with a column of one of `names`, or with all the columns of one of `shapes`, whose names
 * have spaces between them. `*likeliest` gets those that most speaks for, which must be more than a column's
 * name, and
 * `*others` the rest, as a setting takes them. Free both with g_strfreev. */
MUST_CHECK bool discover_tables(struct db *db, char *const *names, char *const *shapes, GStrv *likeliest,
                                GStrv *others, struct error *err);
