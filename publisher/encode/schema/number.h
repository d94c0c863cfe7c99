/* A JSON number, read from its text, so that it keeps every digit. Pure. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* Its value is the digits times ten to the `exponent`. It points into the text. */
struct number {
    bool is_negative;
    const char *digits; /* without zeros at either end; the point may stand among them */
    int64_t count;      /* of those digits; 0 for zero */
    int64_t exponent;
};

/* `at` is a well-formed number. */
struct number number_read(const char *at);

/* False if it has a fraction, or needs more than 64 bits. */
bool number_to_long(const struct number *number, int64_t *result);

/* Whether `rounded`, printed with as many digits as the number has, gives that number. */
bool number_survives_as(const struct number *number, double rounded);

/* Appends a whole number in two's complement, highest byte first, in as few bytes as hold it. The time that
 * it takes grows with the square of the number's length. */
void number_append_bytes(const struct number *number, GString *out);
