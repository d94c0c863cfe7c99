/* A consumer's inbox, in a database that needs no outbox table. On the thread that owns `db`. */
#pragma once

#include "store/db.h"
#include "store/operator/cursor.h"

#include <jansson.h>

/* As sql/inbox/list.sql takes them. */
struct inbox_search {
    const char *const *ids; /* NULL-terminated */
    const char *status;
    const char *event_type_regex;
    const char *correlation_id;
    const char *since;
    const char *until;
    const char *consumer;
};

/* The idempotent script that inbox_install runs. */
const char *inbox_script(void);
MUST_CHECK bool inbox_install(struct db *db, struct error *err);

/* {installed, messages}, as ops/inspect/inbox.h describes them. It moves the cursor past the messages, and
 * unsets it at the end of the list. */
json_t *inbox_read(struct db *db, const struct inbox_search *search, struct cursor *cursor, int limit,
                   struct error *err);
