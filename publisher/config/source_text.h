/* Reads a configuration file however an editor saved it, as text that libconfig 1.5 cannot misread. Lines
 * keep their numbers. Any thread. */
#pragma once

#include "base/error.h"

/* Free the result with g_free. */
char *source_text_read(const char *path, struct error *err);
