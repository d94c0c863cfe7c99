#include "encode/schema/number.h"

#include <assert.h>

enum {
    LONG_DIGITS = 19,
    DOUBLE_DIGITS = 309, /* of the largest */
};

struct number number_read(const char *at)
{
    struct number number = {.is_negative = *at == '-'};
    int64_t zeros = 0; /* since the last other digit */
    bool is_fraction = false;

    for (at += number.is_negative; g_ascii_isdigit(*at) || *at == '.'; at++) {
        number.exponent -= is_fraction;
        if (*at == '.') {
            is_fraction = true;
        } else if (*at == '0') {
            zeros += number.count > 0;
        } else {
            number.digits = number.digits ?: at;
            number.count += zeros + 1;
            zeros = 0;
        }
    }
    int64_t stated = *at == 'e' || *at == 'E' ? g_ascii_strtoll(at + 1, NULL, 10) : 0;

    number.exponent =
        number.count ? number.exponent + zeros + CLAMP(stated, INT64_MIN / 4, INT64_MAX / 4) : 0;
    return number;
}

/* The digit at `place` of a whole number, for one place after the other. `*at` begins at its `digits`. */
static unsigned take_digit(const struct number *number, int64_t place, const char **at)
{
    if (place >= number->count)
        return 0;
    *at += **at == '.';
    return (unsigned)(*(*at)++ - '0');
}

bool number_to_long(const struct number *number, int64_t *result)
{
    const char *at = number->digits;
    uint64_t size = 0;

    if (number->exponent < 0 || number->count + number->exponent > LONG_DIGITS)
        return false;
    for (int64_t place = 0; place < number->count + number->exponent; place++)
        size = size * 10 + take_digit(number, place, &at);
    *result = (int64_t)(number->is_negative ? -size : size);
    return size <= (uint64_t)INT64_MAX + number->is_negative;
}

bool number_survives_as(const struct number *number, double rounded)
{
    char format[sizeof "%.000e"];
    char text[DOUBLE_DIGITS + sizeof "-.e+000"];

    g_snprintf(format, sizeof format, "%%.%de", (int)CLAMP(number->count - 1, 0, DOUBLE_DIGITS - 1));
    const struct number printed = number_read(g_ascii_formatd(text, sizeof text, format, rounded));
    const char *at = number->digits;
    const char *printed_at = printed.digits;

    for (int64_t place = 0; place < number->count; place++)
        if (take_digit(number, place, &at) != take_digit(&printed, place, &printed_at))
            return false;
    return printed.exponent == number->exponent;
}

void number_append_bytes(const struct number *number, GString *out)
{
    const size_t start = out->len;
    const int64_t places = number->count + number->exponent;
    const size_t size = (size_t)places / 2 + 2; /* a byte holds more than two digits */
    const char *at = number->digits;

    assert(number->exponent >= 0);
    unsigned char *bytes = memset(g_string_set_size(out, start + size)->str + start, 0, size);

    /* Times ten, and plus or minus the digit. A negative carry borrows. */
    for (int64_t place = 0; place < places; place++) {
        int carry = (int)take_digit(number, place, &at) * (number->is_negative ? -1 : 1);

        for (size_t i = size; i-- > 0; carry >>= 8) {
            carry += bytes[i] * 10;
            bytes[i] = (unsigned char)carry;
        }
    }
    size_t spare = 0;

    while (spare + 1 < size && bytes[spare] == (bytes[spare + 1] & 0x80 ? 0xff : 0))
        spare++;
    g_string_erase(out, (gssize)start, (gssize)spare);
}
