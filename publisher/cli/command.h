/* What a command is, and what it is given. Its --help, its part of the man page and its completions are all
 * made from its struct. To add one, define `const struct command command_NAME` in cli/NAME.c and add a line
 * to cli/command_list.h. Only main's thread. */
#pragma once

#include "config/config.h"
#include "store/outboxes.h"

#include <jansson.h>

enum flag_type {
    FLAG_SWITCH,
    FLAG_TEXT,
    FLAG_NUMBER,   /* a whole number from `min` to `max` */
    FLAG_DURATION, /* with a unit, as in the configuration; read as milliseconds */
    FLAG_FILE,     /* text that the shell completes as a file's name */
};

/* A list of flags ends with a NULL name. One with a value may begin {"limit", FLAG_NUMBER, "N", ... */
struct flag {
    const char *name; /* without the dashes */
    enum flag_type type;
    const char *value; /* what the help calls the value, such as "N" */
    char letter;       /* the short form, if any */
    int64_t min, max;
    bool repeats;     /* otherwise it is an error to give a value twice */
    bool is_for_one;  /* with it, the command is for exactly one outbox */
    const char *help; /* whole sentences */
};

/* Which of several outboxes a command is for. */
enum scope {
    SCOPE_CHOSEN, /* those that --outbox matches, which must be given */
    SCOPE_ALL,    /* the same, but all without it */
    SCOPE_ONE,    /* exactly one */
};

/* A command's `run` gets one of these for each outbox. */
struct invocation {
    const struct command *command;
    const struct settings *settings;
    struct config *config; /* the outbox's part, for config_require, where the flags decide what is used */
    struct config *whole;
    struct db *db;       /* connects on first use; NULL unless the command has a `statement_ms` */
    void *context;       /* whatever `run_all` puts here */
    struct shown *shown; /* for command_show */
    bool json;
    char **arguments; /* what is not a flag; ends with NULL */
    size_t argument_count;
    GHashTable *given; /* for the functions below */
};

struct command {
    const char *name;
    const char *summary; /* one short sentence */
    /* More sentences, or NULL. They are wrapped for you, and "\n" ends a paragraph. */
    const char *description;
    const char *example; /* whole command lines, separated by "\n" */

    const char *arguments; /* as the usage line shows them, such as "ID" or "[ID...]"; or NULL */
    size_t min_arguments;
    size_t max_arguments; /* SIZE_MAX for any number */

    const struct flag *flags;        /* or NULL; -c, --set, --outbox and --help need not be listed */
    const struct flag *shared_flags; /* a second list, for those that several commands have; or NULL */
    bool has_json;                   /* takes --json */

    unsigned uses;    /* of enum config_use: what must be set, and have its ${NAME}s in the environment */
    int statement_ms; /* how long a statement on the invocation's `db` may take */
    bool is_daemon;   /* it never waits for a reader of its log */

    /* True gives exit status 0. On false the frame prints `err` with its hint, and its kind gives the status.
     * A command that has itself reported a problem returns false and leaves `err` alone, for status 1. */
    bool (*run)(const struct invocation *invocation, struct error *err);

    /* The rest is about several outboxes, and may be left out. */
    enum scope scope;
    enum schemas schemas;
    bool logs_progress;

    /* Is called once, with the whole configuration, in place of each_outbox. */
    bool (*run_all)(const struct invocation *invocation, struct error *err);

    /* Such a result is not printed, and does not count, if another outbox has one that is not empty. */
    bool (*is_empty)(const json_t *result);

    /* Prints the reports of ops/several.h, in place of each result under a heading. */
    void (*print_all)(json_t *reports);
};

/* Has the result printed, as JSON or through `print`. Returns whether there is one. */
bool command_show(const struct invocation *invocation, json_t *result, void (*print)(json_t *result));

/* `name` is that of one of the command's flags. The frame has checked the values. */
bool flag_is_given(const struct invocation *invocation, const char *name);
const char *flag_text(const struct invocation *invocation, const char *name); /* NULL if not given */
int64_t flag_number(const struct invocation *invocation, const char *name, int64_t fallback);

/* Every value of a flag that repeats; ends with NULL, and is never NULL. */
const char *const *flag_texts(const struct invocation *invocation, const char *name);

#define COMMAND(name) extern const struct command command_##name;
#include "cli/command_list.h"
#undef COMMAND

/* Ends with NULL. */
extern const struct command *const commands[];
