/* Which outboxes the entries of a configuration stand for. An entry is one outbox, or with database.schemas
 * one for each schema that matches. `entries` is an array of the settings of those that name one database.
 *
 * An outbox is told by its settings. They are counted references, and point into their entry's. Any thread.
 */
#pragma once

#include "store/db.h"

/* A connection for all of them, to be used through db_beside. If there may be several, a statement waits at
 * most `lock_ms` for a lock, unless that is 0. */
struct db *outboxes_connect(const GPtrArray *entries, const char *role, int lock_ms);

/* Whether the entry may have an outbox that --outbox and `glob` both match. NULL matches all. */
bool outboxes_may_match(const struct settings *entry, const char *glob);

enum schemas {
    SCHEMAS_WITH_TABLE,
    SCHEMAS_ALL, /* also those in which the table is yet to be made */
};

/* Those outboxes of one of the entries; NULL on failure. Only an entry with schemas uses the connection. */
GPtrArray *outboxes_list(struct db *host, const GPtrArray *entries, const struct settings *entry,
                         const char *glob, enum schemas schemas, struct error *err);

/* The entry's outbox, without asking the database; NULL if --outbox cannot mean it. With database.schemas it
 * is that of the schema which --outbox spells out, or else of one called SCHEMA. */
const struct settings *outboxes_assume(const struct settings *entry);

const struct settings *outboxes_ref(const struct settings *outbox);
void outboxes_unref(const struct settings *outbox);

/* Fills `err` with the fact that `glob` matches none, and returns false. */
bool outboxes_none_match(const char *glob, struct error *err);

/* The same, for the fact that there is none at all. */
bool outboxes_none_found(struct error *err);

/* Whether a table's name, as in the settings, has a schema. */
bool outboxes_has_schema(const char *table);

/* That schema, or else "public". Free it with g_free. */
char *outboxes_schema_of(const char *table);
