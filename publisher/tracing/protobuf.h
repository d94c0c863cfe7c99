/* Appends fields in Protocol Buffers' wire format: the three kinds that OTLP's spans need. Pure. */
#pragma once

#include <glib.h>
#include <stdint.h>

void protobuf_varint(GString *out, int field, uint64_t value);
void protobuf_fixed64(GString *out, int field, uint64_t value);
void protobuf_bytes(GString *out, int field, const void *bytes, size_t size);

/* What is appended between the two is the field's own message. Give the second what the first returned. */
size_t protobuf_begin(GString *out, int field);
void protobuf_end(GString *out, size_t start);
