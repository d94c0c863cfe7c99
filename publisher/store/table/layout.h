/* Fits the statements in sql/ and schema/ to one outbox table. A connection owns its layout.
 *
 * The placeholders, where the table's alias is `e`, are in sql/README.md. */
#pragma once

#include "pg/connection.h"
#include "store/table/table.h"

enum {
    LAYOUT_BUCKET_BITS = 6, /* a bucket is the events whose numbers differ only in so many bits */
    LAYOUT_SEGMENTS = 8,
};

struct layout;

/* Reads what migrate has recorded. It fails, with the remedy, unless `outbox migrate` has been run on the
 * table. */
struct layout *layout_load(struct connection *connection, const struct table *table,
                           const struct database_settings *settings, struct error *err);
void layout_free(struct layout *layout);

bool layout_is_append_only(const struct layout *layout);

char *layout_expand(const struct layout *layout, const char *text);

/* Expands one statement and runs it, without preparing it. */
pg_result *layout_query(const struct layout *layout, struct connection *connection, const char *text,
                        db_params *params, struct error *err);

/* Whether both fit the instance's statements alike. */
bool layout_equal(const struct layout *one, const struct layout *other);

/* The rest is for migrations. */

/* What migrate has recorded. `version` is 0 if it has not finished on this table. */
struct installed {
    int version;
    int partitions;
    bool same_mapping;
    bool lacks_batches; /* this role may not read the batch leases, and there never were any */
};

/* A layout for the table as it is or will be. It fails if the settings do not fit the table. */
struct layout *layout_new(const struct table *table, const struct database_settings *settings,
                          struct error *err);

/* Reads the record, and takes its count of partitions. It fails if a newer program has written it, unless
 * that one has named ours as compatible; `version` is then above layout_latest_version. */
MUST_CHECK bool layout_read_installed(struct layout *layout, struct connection *connection,
                                      const struct table *table, struct installed *installed,
                                      struct error *err);

/* Fits it to the append-only table that a migration is going to make. */
void layout_make_append_only(struct layout *layout);

void layout_define(struct layout *layout, const char *name, const char *sql);
void layout_set_partitions(struct layout *layout, int partitions);

/* The text of the migration with that number, or NULL; and the highest number. */
const char *layout_migration(int version);
int layout_latest_version(void);
