/* Finds the outbox table in a database, and proposes the settings for it. It writes nothing. Main's thread.
 */
#pragma once

#include "store/db.h"
#include "store/table/table.h"

/* A setting, a remark, or both. */
struct proposed {
    const char *group;
    const char *name; /* NULL for a remark alone */
    char *value;      /* or NULL; of an open entry, only a suggestion */
    char *note;       /* or NULL */
    bool is_open;     /* the user has to decide it */
};

struct proposal {
    char *summary;
    GArray *entries; /* of struct proposed; a group's stand together */
};

/* `name` is the table's, or NULL to look for it. The caller clears the proposal in either case. */
MUST_CHECK bool proposal_make(struct db *db, const char *name, struct proposal *proposal, struct error *err);
void proposal_clear(struct proposal *proposal);
