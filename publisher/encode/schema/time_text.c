#include "encode/schema/time_text.h"

#include <glib.h>

enum {
    JULIAN_DAY_OF_1970 = 719163,
    DAY_S = 86400,
};

/* Each of these moves `*at` past what it takes. */
static bool take(const char **at, char character)
{
    if (g_ascii_toupper(**at) != character)
        return false;
    ++*at;
    return true;
}

static bool take_number(const char **at, int digits, int most, int *number)
{
    for (*number = 0; digits > 0 && g_ascii_isdigit(**at); digits--)
        *number = *number * 10 + *(*at)++ - '0';
    return digits == 0 && *number <= most;
}

static bool take_date(const char **at, int64_t *days)
{
    int year, month, day;
    GDate date;

    if (!take_number(at, 4, 9999, &year) || !take(at, '-') || !take_number(at, 2, 12, &month) ||
        !take(at, '-') || !take_number(at, 2, 31, &day) || !g_date_valid_dmy(day, month, year))
        return false;
    g_date_clear(&date, 1);
    g_date_set_dmy(&date, day, month, year);
    *days = (int64_t)g_date_get_julian(&date) - JULIAN_DAY_OF_1970;
    return true;
}

/* Adds the time of day to `seconds`. */
static bool take_clock(const char **at, int64_t *seconds, const char **fraction)
{
    int hour, minute, second = 0;

    *fraction = "";
    if (!take_number(at, 2, 23, &hour) || !take(at, ':') || !take_number(at, 2, 59, &minute))
        return false;
    bool has_seconds = take(at, ':');

    if (has_seconds && !take_number(at, 2, 59, &second))
        return false;
    *seconds += hour * 3600 + minute * 60 + second;
    if (!has_seconds || !take(at, '.'))
        return true;
    for (*fraction = *at; g_ascii_isdigit(**at);)
        ++*at;
    return *at > *fraction;
}

/* Takes the offset off `seconds`. PostgreSQL may leave out its minutes, or give seconds too. */
static bool take_offset(const char **at, int64_t *seconds)
{
    int sign = **at == '-' ? -1 : 1;
    int part;

    if (take(at, 'Z'))
        return true;
    if ((!take(at, '+') && !take(at, '-')) || !take_number(at, 2, 23, &part))
        return false;
    *seconds -= sign * part * 3600;
    for (int unit_s = 60; unit_s > 0 && **at; unit_s /= 60) {
        take(at, ':');
        if (!take_number(at, 2, 59, &part))
            return false;
        *seconds -= sign * part * unit_s;
    }
    return true;
}

static bool count_units(int64_t seconds, const char *fraction, int scale, int64_t *units)
{
    __int128 count = seconds;

    for (; scale > 0; scale--)
        count = count * 10 + (g_ascii_isdigit(*fraction) ? *fraction++ - '0' : 0);
    *units = (int64_t)count;
    return *units == count;
}

bool time_read_date(const char *text, int64_t *days_since_1970)
{
    return take_date(&text, days_since_1970) && !*text;
}

bool time_read_clock(const char *text, int scale, int64_t *since_midnight)
{
    int64_t seconds = 0;
    const char *fraction;

    return take_clock(&text, &seconds, &fraction) && !*text &&
           count_units(seconds, fraction, scale, since_midnight);
}

bool time_read_timestamp(const char *text, int scale, bool has_offset, int64_t *since_1970)
{
    int64_t days;
    const char *fraction;

    if (!take_date(&text, &days) || (!take(&text, 'T') && !take(&text, ' ')))
        return false;
    int64_t seconds = days * DAY_S;

    return take_clock(&text, &seconds, &fraction) && (!has_offset || take_offset(&text, &seconds)) &&
           !*text && count_units(seconds, fraction, scale, since_1970);
}
