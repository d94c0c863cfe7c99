/* Secrets that come from a file or from a command. Any thread. `what` is the setting that messages name; none
 * quotes a secret. Free the results with g_free. */
#pragma once

#include "base/error.h"

#include <stdatomic.h>

enum {
    SECRET_COMMAND_MS = 10000
};

/* The file's text, without a byte-order mark and its last line end. It never blocks. */
char *secret_read_file(const char *what, const char *path, struct error *err);

/* What the command prints, without its last line end. The command gets no input and no shell, and is killed
 * after SECRET_COMMAND_MS, or once `is_cancelled` is set; that may be NULL. */
char *secret_run_command(const char *what, char *const *command, const atomic_bool *is_cancelled,
                         struct error *err);
