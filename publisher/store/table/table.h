/* What the catalogue says of one table. The caller owns the result; any thread. */
#pragma once

#include "base/settings.h"
#include "pg/sql_text.h"

struct connection;

/* Bits, so that a set of them says what a column may be. */
enum column_kind {
    COLUMN_OTHER = 1 << 0,
    COLUMN_TEXT = 1 << 1,
    COLUMN_UUID = 1 << 2,
    COLUMN_INTEGER = 1 << 3,
    COLUMN_BOOLEAN = 1 << 4,
    COLUMN_TIME = 1 << 5,
    COLUMN_JSONB = 1 << 6,
    COLUMN_JSON = 1 << 7,
    COLUMN_BYTES = 1 << 8,
    COLUMN_ENUM = 1 << 9,
    COLUMN_XID8 = 1 << 10,
    COLUMN_TEXT_ARRAY = 1 << 11,
    COLUMN_ANY = (1 << 12) - 1,
};

struct column {
    char *name;
    char *type; /* as SQL writes it */
    enum column_kind kind;
    int max_characters; /* 0 if there is no limit */
    bool nullable;
    bool is_generated;
    bool unique; /* by an index on it alone */

    /* Set on a derived column: one that a setting makes of the table's own (see column_forms.h). */
    GPtrArray *parts; /* of struct column: those listed, or the one that holds the JSON */
    char **path;      /* to a member of that JSON; NULL for a list */
};

struct table {
    char *schema;
    char *name;
    char *shown;    /* both, in one pair of quotes, for messages */
    char *database; /* NULL if no database was asked */
    bool exists;
    bool is_plain; /* no view, no partitions, no children */
    bool hides_rows;
    char *sequence;     /* the name of the one behind outbox_seq, if that column is there */
    GPtrArray *columns; /* of struct column, in the table's order */
    /* Each is a GPtrArray of the columns of a unique index, in its order. The primary key comes first, and
     * then the shorter ones. */
    GPtrArray *unique_keys;
    GPtrArray *derived; /* of struct column; it grows as settings are read, even through a const table */
};

/* `name` is as in the setting `option`. A table that does not exist is described by where it would be made.
 * Without `connection`, it is taken not to exist, and its schema is public unless `name` gives one. */
struct table *table_describe(struct connection *connection, const char *option, const char *name,
                             struct error *err);
void table_free(struct table *table);

typedef struct table owned_table;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_table, table_free)

/* NULL if there is no column of exactly that name. */
const struct column *table_column(const struct table *table, const char *name);

bool table_is_append_only(const struct table *table);

/* Fills `err` with the fact that the table is not there, and returns false. */
bool table_missing(const struct table *table, struct error *err);
