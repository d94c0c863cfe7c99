/* Durations and sizes as users write them: "50ms", "7d", "16MB". Any thread. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define DURATION_UNITS "ms, s, m, h or d"
#define SIZE_UNITS "B, kB, MB or GB"

/* False unless `text` is a number with a unit, and comes to a whole number of milliseconds or bytes. */
bool quantity_parse_duration(const char *text, int64_t *milliseconds);
bool quantity_parse_size(const char *text, int64_t *bytes);

bool quantity_parse_number(const char *text, int64_t *number);
