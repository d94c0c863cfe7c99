/* An event as it is sent: its rendered value and headers, in one block of memory. */
#pragma once

#include "encode/format.h"

struct encoded {
    const char *value; /* NULL is a tombstone */
    size_t value_size;
    int64_t size; /* of the block */
    guint header_count;
    enum key_format key_format; /* of the event's key */
    struct message_header headers[];
};

/* Copies the message, but for a value that is the event's own, which must outlive it. Free it with g_free. */
struct encoded *encoded_new(const struct message *message, const struct event *event,
                            enum key_format key_format);
