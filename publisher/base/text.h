/* Users' text, made fit to store or show. Any thread; free the results with g_free. */
#pragma once

#include <stddef.h>

/* Valid UTF-8 on one line: control and direction characters become visible escapes. */
char *text_printable(const char *text);

/* Valid UTF-8 of at most `max_characters`. */
char *text_cut(const char *text, size_t max_characters);
