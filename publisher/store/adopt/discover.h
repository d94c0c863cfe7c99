/* The tables that `outbox init` chooses among. It writes nothing. Main's thread. */
#pragma once

#include "store/db.h"

struct candidate {
    char *name; /* as a setting takes it */
    int rank;   /* 0 if nothing but a column's name speaks for it; the higher, the likelier */
};

/* The tables with a column of one of `names`, or with all the columns of one of `shapes`, whose names have
 * spaces between them. The caller owns the array of struct candidate. */
GArray *discover_tables(struct db *db, char *const *names, char *const *shapes, struct error *err);
