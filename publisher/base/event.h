/* An event's content, as the application wrote it. It points into memory that its creator owns. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum event_status {
    EVENT_PENDING,
    EVENT_PROCESSED,
    EVENT_FAILED,
    EVENT_CANCELLED,
};

/* Strings are UTF-8. */
struct event {
    const char *id;
    const char *event_type;
    const char *topic;   /* the row's own; NULL if it has none */
    const char *key;     /* NULL if it has none; "" is a key */
    const char *headers; /* JSON text, not yet checked; NULL if it has none */
    const char *value;   /* NULL is a tombstone; it may hold zero bytes, and one more follows it */
    size_t value_size;
    bool value_is_json;    /* it came from a json or jsonb column */
    int64_t created_at_us; /* since 1970, UTC */
};
