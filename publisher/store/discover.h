/* What `outbox init` asks the database. It writes nothing. The caller owns the results. */
#pragma once

#include "store/table.h"

/* A name or a value, with what is known of it. */
struct discovery {
    char *text;
    int64_t number;
};

/* The tables with a column of one of `names`; `number` is 1 for those that are called an outbox. */
GArray *discover_tables(struct db *db, char *const *names, struct error *err);

/* The values that a status column has or allows, the commonest first; `number` counts the rows. */
GArray *discover_values(struct db *db, const struct table *table, const struct column *status,
                        struct error *err);
