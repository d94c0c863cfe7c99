/* What a proposal consists of. Its strings are constant or interned, so nobody frees them. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A setting, a remark, or both. */
struct proposed {
    const char *group;
    const char *name;  /* NULL for a remark alone */
    const char *value; /* or NULL; of an open entry, only a suggestion */
    const char *note;  /* or NULL */
    bool is_open;      /* the user has to decide it */
};

struct proposal {
    const char *summary;
    GArray *entries; /* of struct proposed; a group's stand together */
};
