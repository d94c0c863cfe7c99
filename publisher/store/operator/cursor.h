/* A place in a list, and the text that operators pass back for it. Pure; any thread. */
#pragma once

#include "base/error.h"
#include "base/settings.h"

#include <jansson.h>
#include <stdint.h>

enum list_order {
    ORDER_NEWEST = 'n',
    ORDER_QUEUED = 'q',
    ORDER_LAST_QUEUED = 'l',
    ORDER_RECEIVED = 'r', /* of an inbox */
};

/* The last row that was seen. Zeroed but for `order`, it is the start. */
struct cursor {
    enum list_order order;
    bool is_set;
    bool is_foreign; /* it is for another outbox, so this one's list is empty */
    int64_t seq;
    int64_t identity;
    char time[48];
};

void cursor_move(struct cursor *cursor, int64_t seq, int64_t identity, const char *time);

/* Adds `more`, `next` and `order` to a page that ends at the cursor, and returns it. `next` is safe in a URL
 * and in a shell. */
json_t *cursor_end_page(json_t *page, const struct cursor *cursor, const struct settings *settings);

/* Moves the cursor to `text`, which must have been written for a list in the same order. NULL is the start.
 */
MUST_CHECK bool cursor_read(struct cursor *cursor, const struct settings *settings, const char *text,
                            struct error *err);
