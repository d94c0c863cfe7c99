/* A list of headers, and the members of a row's `headers` as one. The caller owns the list. Any thread. */
#pragma once

#include "base/error.h"

struct message_header {
    const char *name;
    const char *value; /* it may hold zero bytes, and one more follows it */
    size_t value_size;
};

/* Begins the JSON string that stands for the headers of a row that cannot be read; the reason follows. */
#define HEADERS_UNREADABLE "unreadable: "

/* Appends the members of the JSON object `json`, or the entries of an array of {"key": ..., "value": ...}: a
 * string as it is, null left out, anything else as its JSON text. NULL and JSON null have none. The headers
 * point into `storage`, whose content is replaced. */
MUST_CHECK bool headers_split(const char *json, GArray *headers, GString *storage, struct error *err);

/* The last header of that name. Its value is NULL if there is none. */
struct message_header headers_find(const GArray *headers, const char *name);

void headers_remove(GArray *headers, const char *name);

/* Replaces every header of that name. Neither string is copied. */
void headers_set(GArray *headers, const char *name, const char *value);

/* Sets `name` to the value of the header `from`, if that is there and not empty. */
void headers_repeat(GArray *headers, const char *from, const char *name);
