/* What the parts of config/ share while they fill the settings. An `origin` is where a value was given, as a
 * message names it: "FILE:LINE", a variable, or "--set". */
#pragma once

#include "config/option.h"

struct config {
    struct settings settings;
    char *path;
    char **environment;
    GPtrArray *warnings;
    GHashTable *origins;    /* a field's address, or a property's interned name -> origin, once it is given */
    GArray *gaps;           /* of struct gap */
    GHashTable *referenced; /* the variables that the file names */
    GArray *questions;      /* of struct question */
};

/* A setting whose ${NAME} is not in the environment. */
struct gap {
    const void *key; /* as in `origins` */
    enum config_use use;
    struct error error;
};

/* Empty text gives the default. */
MUST_CHECK bool loading_assign(struct config *config, const struct option *option, void *owner,
                               const char *text, const char *origin, struct error *err);
/* Notes where `key` was given, which closes its gap. A NULL `origin` makes it not given. */
void loading_note(struct config *config, const void *key, const char *origin);
bool loading_is_given(const struct config *config, const void *key);
void loading_warn(struct config *config, const char *format, ...) G_GNUC_PRINTF(2, 3);
