/* Fits the statements in sql/ and schema/ to one outbox table. A connection owns its layout.
 *
 * Placeholders, where the table's alias is `e`:
 *   {table}                  the table; {sequence}, its sequence as a regclass; {partition_count}
 *   {own:x}, {name:x}        the table's companion object x, with and without its schema
 *   {regclass:x}             the same as a regclass; {table_regclass}, the table as one
 *   {table_oid}              whatever has the table's name when the statement runs, or NULL
 *   {MAX_SEQ}                no number from here on was drawn from the sequence
 *   {waiting}                the waiting table; {same_event}, that its row w is about e; {identity}, a hash
 * of e's id {unread}                 the unread numbers of the partition p, as a multirange {is_pending} here
 * and elsewhere, adding 0 keeps a column's indexes out of the plan {id} {event_type} {topic} {key} {headers}
 * {payload} {payload_bytes} {created_at} {deliver_at} {processed_at} {retry_count} {error_message}
 * {locked_by} {locked_until} the column, or an expression in its place; {key} is text {status} 0 to 3, as in
 * the product's own table; {partition}, the row's partition {payload_is_json}        true or false;
 * {correlation_id}, that header, as {headers} may be text {bare:x} {old:x} {new:x} the same with no alias, as
 * in SET, or with a trigger's OLD or NEW {set_pending} {set_processed} {set_failed} {set_cancelled}
 * assignments of status and processed_at {status_columns} {routing_columns}   the columns that those write,
 * and those that routes and keys read {expression:x}           the SQL of {x} as a string, for a statement
 * that writes another {include:name}           the text of sql/name.sql For migrations: {text:x} and
 * {schema_text}, those names as strings; {literal:x}, a placeholder as one; {added_columns} {insert_order}
 * {tidy_status}, and what store/migrate/migrate.c defines. */
#pragma once

#include "pg/connection.h"
#include "store/table/table.h"

struct layout;

/* Reads what migrate has recorded. It fails, with the remedy, unless `outbox migrate` has been run on the
 * table. */
struct layout *layout_load(struct connection *connection, const struct table *table,
                           const struct database_settings *settings, struct error *err);
void layout_free(struct layout *layout);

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
};

/* A layout for the table as it is or will be. It fails if the settings do not fit the table. */
struct layout *layout_new(const struct table *table, const struct database_settings *settings,
                          struct error *err);

/* Reads the record, and takes its count of partitions. It fails if a newer program has written it, unless
 * that one has named ours as compatible; `version` is then above layout_latest_version. */
MUST_CHECK bool layout_read_installed(struct layout *layout, struct connection *connection,
                                      const struct table *table, struct installed *installed,
                                      struct error *err);

void layout_define(struct layout *layout, const char *name, const char *sql);
void layout_set_partitions(struct layout *layout, int partitions);

/* The text of the migration with that number, or NULL; and the highest number. */
const char *layout_migration(int version);
int layout_latest_version(void);
