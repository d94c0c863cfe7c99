/* What the parts of config/ share while they fill the settings. An `origin` is where a value was given, as a
 * message names it: "FILE:LINE", a variable, or "--set". */
#pragma once

#include "config/option.h"

#include <libconfig.h>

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

/* A comment that begins "# DECIDE:". */
struct question {
    unsigned line;
    char *text;
    const struct option *answer; /* the setting that closes it, or NULL */
};

/* config.c. Empty text gives the default. */
MUST_CHECK bool config_assign(struct config *config, const struct option *option, void *owner,
                              const char *text, const char *origin, struct error *err);
/* Notes where `key` was given, which closes its gap. A NULL `origin` makes it not given. */
void config_note(struct config *config, const void *key, const char *origin);
void config_warn(struct config *config, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* file.c */
MUST_CHECK bool config_read_path(struct config *config, struct error *err);

/* questions.c. The last warns of the open ones, once all settings are read. */
GArray *questions_new(void);
void questions_read(struct config *config, const char *text, const config_setting_t *root);
void questions_warn(struct config *config);

/* routes.c. The first makes room for `count` routes and the last one, with their defaults. */
void routes_allocate(struct config *config, size_t count);
MUST_CHECK bool routes_check(struct config *config, const struct route *route, const char *origin,
                             struct error *err);
void routes_inherit(struct config *config);
