#include "config/quantity.h"

#include <glib.h>
#include <math.h>
#include <string.h>

struct unit {
    const char *name;
    double factor;
};

static const struct unit duration_units[] = {
    {"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"min", 60e3}, {"h", 3600e3}, {"d", 86400e3}, {NULL, 0},
};

static const struct unit size_units[] = {
    {"B", 1},        {"kB", 0x1p10}, {"KiB", 0x1p10}, {"MB", 0x1p20},
    {"MiB", 0x1p20}, {"GB", 0x1p30}, {"GiB", 0x1p30}, {NULL, 0},
};

static bool parse(const char *text, const struct unit *unit, int (*compare)(const char *, const char *),
                  int64_t *result)
{
    char *end = NULL;
    double number = g_ascii_strtod(text, &end);

    if (end == text || end != text + strspn(text, G_CSET_DIGITS "."))
        return false;
    end += strspn(end, " ");
    while (unit->name && compare(unit->name, end) != 0)
        unit++;
    number *= unit->factor;
    if (!unit->name || number > 0x1p53 || fabs(number - round(number)) > 1e-4)
        return false;
    *result = llround(number);
    return true;
}

bool quantity_parse_duration(const char *text, int64_t *milliseconds)
{
    /* Case counts, as "1M" may be meant as a month. */
    return parse(text, duration_units, strcmp, milliseconds);
}

bool quantity_parse_size(const char *text, int64_t *bytes)
{
    return parse(text, size_units, g_ascii_strcasecmp, bytes);
}

bool quantity_parse_number(const char *text, int64_t *number)
{
    return g_ascii_string_to_signed(text, 10, INT64_MIN, INT64_MAX, number, NULL);
}
