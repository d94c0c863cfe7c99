/* The option table, in which each setting is declared once, and the values that an option takes. Any thread.
 */
#pragma once

#include "base/settings.h"
#include "config/use.h"

#define ROUTES_GROUP "routes"
#define ENTRIES_GROUP "outboxes"

/* What an entry of that list may set. */
#define ENTRY_SETTINGS                                                                              \
    "database, columns, retry, retention, alarm, routes, publisher.delivery, kafka.default_topic, " \
    "kafka.default_format"

enum option_type {
    OPTION_TEXT,       /* char *; `max` bounds its characters */
    OPTION_LIST,       /* char **, ended by NULL; an array of strings in the file, or text with commas */
    OPTION_COMMAND,    /* the same; as text, its arguments are split and unquoted as a shell would */
    OPTION_PAIRS,      /* the same, of "name=value" with any commas; only for routes */
    OPTION_SWITCH,     /* bool */
    OPTION_NUMBER,     /* int */
    OPTION_DURATION,   /* int64_t, in milliseconds */
    OPTION_SIZE,       /* int64_t, in bytes */
    OPTION_CHOICE,     /* an enum, in the order of `choices` */
    OPTION_PROPERTIES, /* see config/properties.h */
};

struct option {
    const char *path; /* "group.name" */
    size_t offset;    /* into struct route for ROUTES_GROUP, else into struct settings */
    const char *fallback;
    const char *fallback_note; /* for the reference, where the default depends on other settings */
    const char *min, *max;     /* written as values are; a duration's `max` may be "forever" */
    const char *const *choices;
    bool (*accepts)(const char *text); /* for text that has a form, which `form` puts in words */
    const char *form;
    const char *help;
    enum option_type type;
    enum config_use use;
    bool secret;    /* no message quotes its value */
    bool http_only; /* of a route's options */
};

/* Ends with a NULL path. A group's options stand together. */
extern const struct option options[];

const struct option *option_find(const char *path);
bool option_is_in(const struct option *option, const char *group);

/* Whether a variable and --set can give it. */
bool option_is_scalar(const struct option *option);

bool option_is_for_entries(const struct option *option);

/* The option's member of `owner`, which is the settings or a route. */
void *option_field(const struct option *option, void *owner);

/* False if `text` is not one of the allowed values. */
MUST_CHECK bool option_store(const struct option *option, void *owner, const char *text);
void option_reset(const struct option *option, void *owner); /* to the default */
void option_clear(const struct option *option, void *owner);

/* Free both with g_free. */
char *option_allowed_values(const struct option *option);
char *option_variable(const struct option *option);

/* Fills `err` for a `path` that is no option's, with the one that was likely meant. Returns false. */
bool option_unknown(const char *origin, const char *path, struct error *err);
