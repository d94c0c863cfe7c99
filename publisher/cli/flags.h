/* Reads a command line against a command's flags. Only main's thread. */
#pragma once

#include "cli/command.h"

/* Those that every command takes: --config, --set and --outbox. */
extern const struct flag settings_flags[];

/* Every flag that the command takes, the common ones last. */
GPtrArray *flags_of(const struct command *command);

/* Fills in the flags and arguments of an invocation whose command is set. `words` ends with NULL. It stops at
 * --help. Call flags_free whatever the result. */
MUST_CHECK bool flags_parse(struct invocation *invocation, char **words, struct error *err);
void flags_free(struct invocation *invocation);
