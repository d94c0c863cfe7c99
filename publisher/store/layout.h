/* Fits the statements in sql/ and schema/ to one outbox table. A connection owns its layout.
 *
 * Placeholders, where the table's alias is `e`:
 *   {table}                  the table; {sequence}, its sequence as a regclass; {partition_count}
 *   {own:x}, {name:x}        the table's companion object x, with and without its schema
 *   {HOT} {FAILED} {DELAYED} {CANCELLED}   the lanes of core/lane.h
 *   {id} {event_type} {topic} {key} {headers} {payload} {payload_bytes} {created_at} {deliver_at}
 *   {processed_at} {retry_count} {error_message} {locked_by} {locked_until}
 *                            the column, or an expression in its place; {key} is text
 *   {status}                 0 to 3, as in the product's own table; {partition}, the row's partition
 *   {payload_is_json}        true or false
 *   {bare:x} {old:x} {new:x} the same with no alias, as in SET, or with a trigger's OLD or NEW
 *   {set_pending} {set_processed} {set_failed} {set_cancelled}   assignments of status and processed_at
 *   {status_columns} {routing_columns}   the columns that those write, and those that routes and keys read
 *   {include:name}           the text of sql/name.sql */
#pragma once

#include "base/error.h"

struct db;
struct layout;

/* Reads the catalogue. It fails, with the remedy, unless `outbox migrate` has been run on the table. */
struct layout *layout_load(struct db *db, struct error *err);
void layout_free(struct layout *layout);

char *layout_expand(const struct layout *layout, const char *text);
