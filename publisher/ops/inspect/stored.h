/* Reads one event's content from the table. Only for ops/, on the thread that owns `db`. */
#pragma once

#include "base/event.h"
#include "base/settings.h"

#include <jansson.h>

struct db;

/* What the application wrote. `event` points into the other members. */
typedef struct {
    struct event event;
    int64_t whole_size; /* of the payload, of which `event` may have only the start */
    json_t *rows;
    char *value;
} stored_content;

void stored_content_clear(stored_content *content);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(stored_content, stored_content_clear)

/* `state` is from selection_event, and must outlive `content`. */
MUST_CHECK bool stored_content_read(stored_content *content, struct db *db, const json_t *state,
                                    int max_bytes, struct error *err);
