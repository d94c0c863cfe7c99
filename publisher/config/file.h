/* Walks the file's groups and routes, and puts the environment's values in place of ${NAME}. Only main's
 * thread. */
#pragma once

#include "config/loading.h"

MUST_CHECK bool file_read_settings(struct config *config, struct error *err);
