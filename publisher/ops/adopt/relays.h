/* What is known of the tables of other relays, beyond what their columns' names say. Pure; any thread. */
#pragma once

#include "store/table/roles.h"

struct relay {
    const char *name;
    const char *shape;                /* the columns that tell its table, for vocabulary_has_columns */
    const char *settings[ROLE_COUNT]; /* for the columns whose names do not give them away */
    const char *key_member;
    const char *header_column; /* a column, and the header that it went out as */
    const char *header;
    const char *statuses; /* the values that it writes, with spaces between */
    bool deletes_sent;
    const char *progress; /* where it keeps what was sent, if not in the table */
    const char *question; /* what a user must know before the changeover */
};

/* The relay whose table this is, or one of which nothing is known, not even a name. */
const struct relay *relay_of(const struct table *table);

/* Every relay's shape. Free them with g_strfreev. */
char **relay_shapes(void);
