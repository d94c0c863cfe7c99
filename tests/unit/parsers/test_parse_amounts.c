/* Durations, sizes and times, with whole-number arithmetic and the C library's calendar as oracles. */
#include "config/quantity.h"
#include "property.h"
#include "store/operator/filter.h"

#include <inttypes.h>
#include <time.h>

#define NOW_US INT64_C(1800000000123456)

static const struct {
    bool (*parse)(const char *, int64_t *);
    const char *name;
    int64_t factor;
} units[] = {
    {quantity_parse_duration, "ms", 1},      {quantity_parse_duration, "s", 1000},
    {quantity_parse_duration, "m", 60000},   {quantity_parse_duration, "min", 60000},
    {quantity_parse_duration, "h", 3600000}, {quantity_parse_duration, "d", 86400000},
    {quantity_parse_size, "B", 1},           {quantity_parse_size, "kB", 1 << 10},
    {quantity_parse_size, "kib", 1 << 10},   {quantity_parse_size, "MB", 1 << 20},
    {quantity_parse_size, "MiB", 1 << 20},   {quantity_parse_size, "gb", 1 << 30},
    {quantity_parse_size, "GiB", 1 << 30},
};

static void a_quantity_is_exact_or_refused(void)
{
    int64_t unit = below(G_N_ELEMENTS(units));
    int64_t whole = below(INT64_C(1) << below(56));
    int64_t step = (int64_t[]){1000000, 100000, 15625, 1}[below(4)];
    int64_t millionths = below(1000000 / step) * step;
    const char *fraction = millionths ? FORMAT(".%06" PRId64, millionths) : "";
    const char *text = FORMAT("%" PRId64 "%s%s%s", whole, fraction, ONE_OF("", " "), units[unit].name);
    __int128 exact = ((__int128)whole * 1000000 + millionths) * units[unit].factor;
    bool is_valid = exact % 1000000 == 0 && exact / 1000000 <= INT64_C(1) << 53;
    int64_t result = -1;

    assert_int_equal(units[unit].parse(input(text), &result), is_valid);
    assert_int_equal(result, is_valid ? (int64_t)(exact / 1000000) : -1);
}

static void only_a_number_with_a_unit_is_a_quantity(void)
{
    const char *text =
        input(mutated(ONE_OF("15s", "1.5 h", "250ms", "16MB", "0.5 GiB", "1e3s", "0x1B", ".s")));
    int64_t result = 0;

    if (quantity_parse_duration(text, &result))
        assert_true(matches("^(\\d+\\.?\\d*|\\.\\d+) *(ms|s|m|min|h|d)$", text));
    if (quantity_parse_size(text, &result))
        assert_true(matches("(?i)^(\\d+\\.?\\d*|\\.\\d+) *([kmg]i?)?b$", text));
    assert_in_range(result, 0, INT64_C(1) << 53);
}

/* What the result of filter_parse_time means, in microseconds. PostgreSQL takes no zone beyond 15:59. */
static int64_t instant_of(const char *result)
{
    struct tm time = {0};
    int64_t microseconds = 0;

    assert_non_null(result);
    assert_true(matches("^\\d{4}-\\d\\d-\\d\\dT[0-9:]{8}(\\.\\d{6})?(Z|[+-](0\\d|1[0-5])(:\\d\\d)?)$",
                        input(result)));
    char *rest = strptime(result, "%Y-%m-%dT%H:%M:%S", &time);
    if (*rest == '.')
        microseconds = g_ascii_strtoll(rest + 1, &rest, 10);
    assert_non_null(strptime(rest, "%z", &time));
    int64_t offset = time.tm_gmtoff;
    return (timegm(&time) - offset) * G_USEC_PER_SEC + microseconds;
}

static char *parse_time(const char *text)
{
    struct error err = {0};
    char *result = keep(filter_parse_time(input(text), NOW_US, &err));

    assert_int_equal(err.kind, result ? ERROR_NONE : ERROR_USAGE);
    return result;
}

static void an_age_is_the_sum_of_its_parts(void)
{
    const char *text = "";
    int64_t age_us = 0;

    for (int64_t left = 1 + below(3); left > 0; left--) {
        int64_t unit = below(5);
        int hundredths = (int)below(10000);
        const char *gap = ONE_OF("", " ");

        text = FORMAT("%s%d.%02d%s%c%s", text, hundredths / 100, hundredths % 100, gap, "smhdw"[unit], gap);
        age_us += hundredths * (int64_t[]){1, 60, 3600, 86400, 604800}[unit] * 10000;
    }
    assert_int_equal(instant_of(parse_time(FORMAT("%s%s", text, ONE_OF("", "ago")))), NOW_US - age_us);
}

static void a_date_means_the_same_instant_in_every_zone(void)
{
    int64_t seconds = below(INT64_C(4000000000));
    int64_t microseconds = below(2) * below(G_USEC_PER_SEC);
    int minutes = (int)(below(2) * (below(2 * 1439 + 1) - 1439));
    time_t local = seconds + minutes * 60;
    const char *zone = minutes ? FORMAT("%c%02d%s%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60,
                                        ONE_OF(":", ""), abs(minutes) % 60)
                               : ONE_OF("", "Z", "z", " UTC", "+00", "-00:00");
    const char *fraction = microseconds ? FORMAT(".%06" PRId64, microseconds) : "";
    char date[32];

    assert_true(strftime(date, sizeof date, below(2) ? "%FT%T" : "%F %T", gmtime(&local)) > 0);
    assert_int_equal(instant_of(parse_time(FORMAT("%s%s%s", date, fraction, zone))),
                     seconds * G_USEC_PER_SEC + microseconds);
}

static void a_damaged_time_is_refused_or_reads_back(void)
{
    const char *result =
        parse_time(mutated(ONE_OF("1h30m ago", "999999999w", "2024-02-29", "0001-01-01 00:00+01",
                                  "9999-12-31T23:59:59.9999999-05:30", "2026-12-01 08:30")));

    if (result)
        assert_int_equal(instant_of(parse_time(result)), instant_of(result));
}

static void nothing_is_lost_to_rounding_or_to_a_far_zone(void)
{
    int64_t result = 0;

    assert_true(quantity_parse_duration("99999.1d", &result));
    assert_int_equal(result, INT64_C(8639922240000));
    assert_false(quantity_parse_duration("0.00001ms", &result));
    assert_false(quantity_parse_size("9007199254740993B", &result));
    assert_false(quantity_parse_size("18446744073709551617B", &result));
    assert_string_equal(parse_time("54.41w62.03s"), "2025-12-30T11:06:10.093456Z");
    assert_string_equal(parse_time("2001-09-19T00:10:37-19:37"), "2001-09-19T19:47:37Z");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        PROPERTY(a_quantity_is_exact_or_refused, 3000),
        PROPERTY(only_a_number_with_a_unit_is_a_quantity, 2000),
        PROPERTY(an_age_is_the_sum_of_its_parts, 300),
        PROPERTY(a_date_means_the_same_instant_in_every_zone, 300),
        PROPERTY(a_damaged_time_is_refused_or_reads_back, 500),
        PROPERTY(nothing_is_lost_to_rounding_or_to_a_far_zone, 1),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
