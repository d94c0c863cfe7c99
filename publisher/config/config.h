/* Reads the settings from the file, the environment and --set, and owns them. Only main's thread loads;
 * any thread may hold a reference. */
#pragma once

#include "base/settings.h"
#include "config/use.h"

struct config_sources {
    const char *path;               /* from -c, or NULL */
    const char *const *environment; /* "NAME=value"; ends with NULL */
    const char *const *assignments; /* from --set; ends with NULL */
    const char *wanted;             /* from --outbox, or NULL */
};

struct config;

/* A setting that names an unset ${NAME} is no error yet: it keeps its default, and a route's url is "". */
struct config *config_load(const struct config_sources *sources, struct error *err);

/* Loads anew from the same sources. Without `with_file` the configuration file counts as it was, so that an
 * edit that nobody has asked for yet does not come in with a new secret. */
struct config *config_load_again(const struct config *config, bool with_file, struct error *err);

/* A file that has changed since the loading, of those that have secrets, properties or certificates; or NULL.
 */
const char *config_changed_file(const struct config *config);

struct config *config_ref(struct config *config);
void config_unref(struct config *config);

/* Fails if a setting that belongs to one of `uses` is missing, or names an unset ${NAME}, in an entry that
 * --outbox may mean. */
MUST_CHECK bool config_require(const struct config *config, unsigned uses, struct error *err);

/* The same, and fails too if libpq or librdkafka refuses what it would be given. */
MUST_CHECK bool config_check(const struct config *config, unsigned uses, struct error *err);

/* Fails, with the first, if the file has an open question: a "# DECIDE:" whose setting is not given. */
MUST_CHECK bool config_is_decided(const struct config *config, struct error *err);

/* Those of the top level, or of the entry whose configuration it is. */
const struct settings *config_settings(const struct config *config);

/* An array for each database that --outbox may mean, with the settings of the entries that name it, in the
 * file's order. Without `outboxes`, the top level is the only entry. */
const GPtrArray *config_databases(const struct config *config);

/* The part of the configuration that is about one entry. It lives as long as the whole. */
struct config *config_of_entry(const struct settings *entry);

/* The file that was read, or NULL. */
const char *config_path(const struct config *config);

/* Where a member of the settings, or a Kafka property, was given: "FILE:LINE", a variable or "--set".
 * NULL if it was not. */
const char *config_origin(const struct config *config, const void *field);
const char *config_property_origin(const struct config *config, const char *name);

/* What was ignored, such as unknown variables; ends with NULL. */
const char *const *config_warnings(const struct config *config);

/* Gives the log its settings, and writes those warnings to it. */
void config_apply_to_log(const struct config *config);
