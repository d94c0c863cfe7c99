/* Dates and times as RFC 3339 and PostgreSQL write them. Pure. Each reads all of `text`, or fails.
 * A result counts units with `scale` digits after the second, and a finer fraction is cut off. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

bool time_read_date(const char *text, int64_t *days_since_1970);
bool time_read_clock(const char *text, int scale, int64_t *since_midnight);

/* With `has_offset` the text must have "Z" or an offset; without, it must not. */
bool time_read_timestamp(const char *text, int scale, bool has_offset, int64_t *since_1970);
