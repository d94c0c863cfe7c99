/* Finds a message's place in a Protobuf schema. Pure. */
#pragma once

#include "base/error.h"

/* Appends the indexes that lead to `message` in the text of a .proto file, in Confluent's form. The name may
 * have its package or not; NULL means the first message. */
MUST_CHECK bool protobuf_append_indexes(const char *text, const char *message, GString *out,
                                        struct error *err);
