/* Whole numbers as Avro writes them, and as Confluent's framing writes Protobuf's indexes. Pure. */
#pragma once

#include <glib.h>
#include <stdint.h>

enum {
    VARINT_MAX_BYTES = 10
};

/* The sign goes to the lowest bit; then seven bits to a byte, lowest first. Returns how many bytes. */
static inline size_t varint_write(char *out, int64_t number)
{
    uint64_t bits = number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1;
    size_t size = 0;

    for (; bits >= 0x80; bits >>= 7)
        out[size++] = (char)(bits | 0x80);
    out[size++] = (char)bits;
    return size;
}

static inline void varint_insert(GString *out, size_t at, int64_t number)
{
    char bytes[VARINT_MAX_BYTES];

    g_string_insert_len(out, (gssize)at, bytes, (gssize)varint_write(bytes, number));
}

static inline void varint_append(GString *out, int64_t number)
{
    varint_insert(out, out->len, number);
}
