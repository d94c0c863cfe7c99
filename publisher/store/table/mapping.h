/* Turns a table and its column settings into the SQL behind the placeholders of store/table/layout.h.
 * Pure; any thread. */
#pragma once

#include "base/event.h"
#include "store/table/roles.h"

/* In a definition, this stands for the row's alias and its dot. */
#define MAPPING_ALIAS "\x01"

/* Sets a placeholder's text in `definitions`, a table that owns its keys and values. */
void mapping_define(GHashTable *definitions, const char *name, const char *format, ...) G_GNUC_PRINTF(3, 4);

/* Defines the placeholders for the product's own table, which a classic one becomes. */
void mapping_define_own(GHashTable *definitions, const struct table *table);

/* Defines those that read an event's content: id, event_type, topic, key, headers and the payload. */
MUST_CHECK bool mapping_define_content(GHashTable *definitions, const struct table *table,
                                       const struct column_settings *settings,
                                       const struct column *columns[ROLE_COUNT], struct error *err);

/* The part of that for headers and correlation_id. */
MUST_CHECK bool mapping_define_headers(GHashTable *definitions, const struct table *table,
                                       const struct column_settings *settings,
                                       const struct column *columns[ROLE_COUNT], struct error *err);

/* Define set_erased and unerased_columns. `others` are the header columns. */
void mapping_define_erasure(GHashTable *definitions, const struct table *table,
                            const struct column *const columns[ROLE_COUNT], const GPtrArray *others);
void mapping_define_own_erasure(GHashTable *definitions, const struct table *table);

/* `headers` is SQL of type json or jsonb, or with `is_text` of text that may be malformed. */
void mapping_define_correlation_id(GHashTable *definitions, const char *headers, bool is_text);

/* Defines all of them for a mapped table. */
MUST_CHECK bool mapping_define_mapped(GHashTable *definitions, const struct table *table,
                                      const struct column_settings *settings, struct error *err);

/* These give SQL, with MAPPING_ALIAS before each column; free it with g_free. */
char *mapping_reference(const struct column *column); /* in its own type; a derived one as text */
char *mapping_text(const struct column *column);      /* NULL is SQL's NULL */
char *mapping_member(const struct column *column);    /* as json or jsonb; SQL's NULL if the row lacks it */

/* The values of the column `status` that mean `which`: those set, or a boolean's own. Never NULL. */
char *const *mapping_values(const struct column_settings *settings, const struct column *status,
                            enum event_status which);

extern const char *const mapping_status_names[4];
