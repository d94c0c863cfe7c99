/* Gives a command its settings, once the libraries that will get them have had a look. Only main's thread. */
#pragma once

#include "cli/command.h"

/* Sets the invocation's `config`, which the caller frees whatever the result, and its `settings`. */
MUST_CHECK bool settings_load(struct invocation *invocation, struct error *err);
