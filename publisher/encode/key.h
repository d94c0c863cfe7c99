/* The bytes that an event's key stands for. No I/O; any thread. */
#pragma once

#include "base/settings.h"

/* Under KEY_FORMAT_BYTES, a key that is not text, or that itself begins so, is held as this and its hex. */
#define KEY_HEX_PREFIX "\\x"

/* What is sent for `key`, with its size; NULL for none. It points into `key`, or into `buffer`, whose content
 * is replaced. */
const char *key_decode(enum key_format format, const char *key, GString *buffer, size_t *size);
