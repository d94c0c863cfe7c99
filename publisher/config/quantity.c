#include "config/quantity.h"

#include <glib.h>
#include <string.h>

#define MAX_QUANTITY (INT64_C(1) << 53)

struct unit {
    const char *name;
    int64_t factor;
};

static const struct unit duration_units[] = {
    {"ms", 1}, {"s", 1000}, {"m", 60000}, {"min", 60000}, {"h", 3600000}, {"d", 86400000}, {NULL, 0},
};

static const struct unit size_units[] = {
    {"B", 1},         {"kB", 1 << 10}, {"KiB", 1 << 10}, {"MB", 1 << 20},
    {"MiB", 1 << 20}, {"GB", 1 << 30}, {"GiB", 1 << 30}, {NULL, 0},
};

/* In whole numbers, since a double would refuse "99999.1d" and take "0.00001ms" for nothing. */
static bool parse(const char *text, const struct unit *unit, int (*compare)(const char *, const char *),
                  int64_t *result)
{
    size_t whole_digits = strspn(text, G_CSET_DIGITS);
    const char *decimals = text + whole_digits + (text[whole_digits] == '.');
    size_t decimal_digits = strspn(decimals, G_CSET_DIGITS);
    const char *name = decimals + decimal_digits + strspn(decimals + decimal_digits, " ");
    uint64_t whole = whole_digits ? g_ascii_strtoull(text, NULL, 10) : 0;
    int64_t fraction = 0;

    while (unit->name && compare(unit->name, name) != 0)
        unit++;
    if (!unit->name || whole_digits + decimal_digits == 0)
        return false;
    for (size_t i = decimal_digits; i-- > 0; fraction /= 10) {
        fraction += (decimals[i] - '0') * unit->factor;
        if (fraction % 10 != 0)
            return false;
    }
    if (whole > (uint64_t)((MAX_QUANTITY - fraction) / unit->factor))
        return false;
    *result = (int64_t)whole * unit->factor + fraction;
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
