#include "store/operator/filter.h"

#include <math.h>
#include <string.h>

bool filter_is_empty(const struct filter *filter)
{
    return !(filter->ids && filter->ids[0]) && !filter->status && !filter->event_type && !filter->key &&
           !filter->destination && !filter->correlation_id && !filter->error && !filter->since &&
           !filter->until && !filter->consumer;
}

static bool is_blank(const char *at)
{
    gunichar character = g_utf8_get_char(at);

    return g_unichar_isspace(character) || g_unichar_type(character) == G_UNICODE_FORMAT;
}

char *filter_trim(const char *text)
{
    const char *end = text + strlen(text);

    if (!g_utf8_validate(text, -1, NULL))
        return g_strstrip(g_strdup(text));
    while (text < end && is_blank(text))
        text = g_utf8_next_char(text);
    while (text < end && is_blank(g_utf8_prev_char(end)))
        end = g_utf8_prev_char(end);
    return g_strndup(text, (gsize)(end - text));
}

/* "90s", "1h30m", "1.5h", "2 d", "2h ago". */
static GDateTime *parse_age(const char *text, int64_t now_us)
{
    static const char units[] = "smhdw";
    static const double unit_seconds[] = {1, 60, 3600, 86400, 604800};
    double seconds = 0;

    if (!g_regex_match_simple("^([0-9]{1,9}(\\.[0-9]+)? ?[smhdw] ?)+(ago)?$", text, 0, 0))
        return NULL;
    while (g_ascii_isdigit(*text)) {
        char *unit;
        double amount = g_ascii_strtod(text, &unit);

        unit += *unit == ' ';
        seconds += amount * unit_seconds[strchr(units, *unit) - units];
        text = unit + 1 + (unit[1] == ' ');
    }
    g_autoptr(GDateTime) epoch = g_date_time_new_from_unix_utc(0);
    return g_date_time_add(epoch, now_us - llround(MIN(seconds, 1e10) * G_USEC_PER_SEC));
}

/* RFC 3339, in which the zone, the seconds or the whole time of day may be left out. */
static GDateTime *parse_date(const char *text)
{
    g_autoptr(GRegex) pattern = g_regex_new(
        "^(\\d{4}-\\d\\d-\\d\\d)(?:[T ](\\d\\d:\\d\\d)(:\\d\\d(?:\\.\\d+)?)? ?(?:Z|UTC|([+-][0-9:]+))?)?$",
        G_REGEX_CASELESS, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    const char *parts[] = {NULL, NULL, "00:00", ":00", "Z"};

    if (!g_regex_match(pattern, text, 0, &match))
        return NULL;
    g_auto(GStrv) given = g_match_info_fetch_all(match);
    for (size_t i = 1; i < G_N_ELEMENTS(parts) && given[i]; i++)
        if (*given[i])
            parts[i] = given[i];
    g_autofree char *whole = g_strconcat(parts[1], "T", parts[2], parts[3], parts[4], NULL);
    g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(whole, NULL);

    /* In UTC, since PostgreSQL refuses some zones that RFC 3339 allows. */
    return time ? g_date_time_to_utc(time) : NULL;
}

char *filter_parse_time(const char *text, int64_t now_us, struct error *err)
{
    g_autofree char *typed = g_strstrip(g_utf8_make_valid(text, -1));
    g_autoptr(GDateTime) time = parse_age(typed, now_us);

    if (!time)
        time = parse_date(typed);
    if (time)
        return g_date_time_format_iso8601(time);
    error_set(err, ERROR_USAGE, "\"%s\" is not a time", typed);
    error_hint(err, "give an age such as 90s, 2h or 7d, a date such as 2026-12-01, or 2026-12-01T08:30:00Z");
    return NULL;
}

bool filter_parse_period(const struct filter *filter, char **since, char **until, struct error *err)
{
    int64_t now_us = g_get_real_time();

    return (!filter->since || (*since = filter_parse_time(filter->since, now_us, err))) &&
           (!filter->until || (*until = filter_parse_time(filter->until, now_us, err)));
}
