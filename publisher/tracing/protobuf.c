#include "tracing/protobuf.h"

enum wire_type {
    WIRE_VARINT,
    WIRE_FIXED64,
    WIRE_SIZED,
};

static void insert_varint(GString *out, size_t at, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        g_string_insert_c(out, (gssize)at++, (char)(value | 0x80));
    g_string_insert_c(out, (gssize)at, (char)value);
}

static void append_tag(GString *out, int field, enum wire_type type)
{
    insert_varint(out, out->len, (uint64_t)field << 3 | type);
}

void protobuf_varint(GString *out, int field, uint64_t value)
{
    append_tag(out, field, WIRE_VARINT);
    insert_varint(out, out->len, value);
}

void protobuf_fixed64(GString *out, int field, uint64_t value)
{
    uint64_t little = GUINT64_TO_LE(value);

    append_tag(out, field, WIRE_FIXED64);
    g_string_append_len(out, (const char *)&little, sizeof little);
}

void protobuf_bytes(GString *out, int field, const void *bytes, size_t size)
{
    append_tag(out, field, WIRE_SIZED);
    insert_varint(out, out->len, size);
    g_string_append_len(out, bytes, (gssize)size);
}

size_t protobuf_begin(GString *out, int field)
{
    append_tag(out, field, WIRE_SIZED);
    return out->len;
}

void protobuf_end(GString *out, size_t start)
{
    insert_varint(out, start, out->len - start);
}
