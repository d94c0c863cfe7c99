/* Takes a command line to its command, with the settings, and its result to an exit status. Only main's
 * thread. */
#pragma once

#include "cli/command.h"

/* `words` is argv after the program's name. */
int frame_run(char **words);
