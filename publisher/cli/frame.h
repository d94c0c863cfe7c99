/* Takes a command line to its command, with the settings, and its result to an exit status. Only main's
 * thread. */
#pragma once

#include "cli/command.h"

/* `words` is argv after the program's name. */
int frame_run(char **words);

/* settings.c: sets the invocation's `settings`, and its `config`, which the caller frees in any case. */
MUST_CHECK bool settings_load(struct invocation *invocation, struct error *err);
