/* Reads JSON as text, for values that must keep their spelling: a parser would round long numbers.
 * The text ends in a zero byte. Nothing here allocates but to grow a GString. Any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    JSON_MAX_DEPTH = 1000
};

const char *json_skip_space(const char *at);

/* The end of the value that begins at `at`, or NULL if it is malformed or nested too deeply. */
const char *json_skip_value(const char *at);

/* Whether the `size` bytes are one JSON object or array, in UTF-8. */
bool json_is_document(const char *text, size_t size);

/* Writes what the well-formed string at `at` stands for, which is shorter than its JSON text, and returns the
 * end of that. Half a surrogate pair becomes U+FFFD. */
char *json_unquote(const char *at, char *out);

void json_append_quoted(GString *out, const char *text, size_t size);
