/* What the parts of config/ share while they fill the settings. An `origin` is where a value was given, as a
 * message names it: "FILE:LINE", a variable, or "--set". Only main's thread. */
#pragma once

#include "config/option.h"

#include <libconfig.h>

/* What a configuration was read from. The whole owns it. */
struct inputs {
    char *path;
    char *text; /* of that file */
    char **environment;
    char **assignments;
    char *wanted;
    GHashTable *digests;    /* of the files that settings were read from, or name; by path */
    GHashTable *referenced; /* the variables that the file names */
    GPtrArray *warnings;
};

/* The whole, with the settings of the top level; or one entry of `outboxes`, which is read over those. */
struct config {
    struct settings settings; /* first */
    struct inputs *inputs;
    char *name;          /* an entry's */
    char *origin;        /* and where it stands */
    GHashTable *origins; /* a field's address, or a property's interned name -> origin, once it is given */
    GArray *gaps;        /* of struct gap */
    GArray *questions;   /* of struct gap */

    /* Of the whole. */
    _Atomic int references;
    GPtrArray *entries; /* of struct config; without `outboxes`, empty */
    GPtrArray *databases;
};

/* A setting that is still to be given: its variable or file is not there, or a question asks for it. */
struct gap {
    const void *key; /* as in `origins`; NULL for a question that no setting answers */
    enum config_use use;
    struct error error;
};

/* loading.c: empty text gives the default. */
MUST_CHECK bool loading_assign(struct config *config, const struct option *option, void *owner,
                               const char *text, const char *origin, struct error *err);
/* Notes where `key` was given, which closes its gap. A NULL `origin` makes it not given. */
void loading_note(struct config *config, const void *key, const char *origin);
bool loading_is_given(const struct config *config, const void *key);
void loading_warn(struct config *config, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* source_text.c: a file's text in UTF-8 and with "\n", to be freed with g_free. `what` is its name in
 * messages. */
char *source_text_read(const char *what, const char *path, struct error *err);
/* The same for the configuration file, made fit for libconfig. */
char *source_text_read_settings(const char *path, struct error *err);

/* expand.c: sets `*resolved` to the text with its ${...} replaced; or leaves it NULL, and says why in `gap`.
 */
MUST_CHECK bool expand_text(struct config *config, const struct option *option, const char *text,
                            const char *origin, char **resolved, struct gap *gap, struct error *err);

/* watched.c: has a file watched for changes. Call it before reading the file, so that none is missed. */
void watched_add(struct config *config, const char *path);

/* properties_file.c: puts the file's properties below those that are given. */
MUST_CHECK bool properties_file_read(struct config *config, struct error *err);

/* file.c. An entry's routes take the place of the top level's. `entry` is NULL for the whole. */
MUST_CHECK bool file_parse(const struct inputs *inputs, config_t *tree, struct error *err);
MUST_CHECK bool file_read_top_level(struct config *config, const config_t *tree,
                                    const config_setting_t *entry, struct error *err);
MUST_CHECK bool file_read_entry(struct config *config, const config_setting_t *entry, struct error *err);
/* Sets `*list` to `outboxes`, or to NULL if there is none. */
MUST_CHECK bool file_find_entries(const struct config *config, const config_t *tree,
                                  const config_setting_t **list, struct error *err);

/* entries.c: the configurations that --outbox may mean; and, once all are read, their checks and databases.
 */
GPtrArray *entries_wanted(const struct config *config);
MUST_CHECK bool entries_settle(struct config *config, struct error *err);

/* routes.c: makes room for `count` routes and the last one, with their defaults. */
void routes_allocate(struct config *config, size_t count);
MUST_CHECK bool routes_check(struct config *config, const struct route *route, const char *origin,
                             struct error *err);
void routes_inherit(struct config *config);

/* registry.c: what the registry's settings and the routes with a schema must keep to, once routes have
 * inherited. */
MUST_CHECK bool registry_settle(struct config *config, struct error *err);

/* tracing.c: fills, and frees, the members that are no settings. */
void tracing_settle(struct config *config);
void tracing_clear(struct tracing_settings *tracing);

/* questions.c: finds all the questions; once every setting is read, keeps the open ones and warns of them. */
void questions_read(struct config *config, const char *text, const config_setting_t *root);
void questions_settle(struct config *config);
