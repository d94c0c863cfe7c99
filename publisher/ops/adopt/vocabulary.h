/* What people call the columns and statuses of their outbox tables. Pure; any thread. */
#pragma once

#include "base/event.h"
#include "store/table/roles.h"

/* Every name for the role, in lower case and without punctuation. Free them with g_strfreev. */
char **vocabulary_names(enum role role);

/* Whether the column has one of the role's names, and a type that fits. */
bool vocabulary_suggests(const struct column *column, enum role role);

/* The table's columns whose names say most clearly that they play the role; there may be none, or several. */
GPtrArray *vocabulary_columns(const struct table *table, enum role role);

/* The array of the headers' names and that of their values; empty unless the table has both. */
GPtrArray *vocabulary_header_arrays(const struct table *table);

/* What a status value says. `*is_interim` is set for one such as "sending", which is pending but not to be
 * written. */
bool vocabulary_status(const char *value, enum event_status *status, bool *is_interim);

/* Whether a status or a time that is taken for sent is also said of an event that the application has only
 * written. */
bool vocabulary_is_ambiguous(const char *name);

/* Whether a column's name makes it a flag, such as "published" or "unsent", and what it says when set. */
bool vocabulary_flag(const char *column, bool *means_sent);

/* Whether the column may say that a row is not to be sent, or not now. Any boolean may. */
bool vocabulary_may_withhold(const struct column *column);

/* Whether the table has all of these columns: names as vocabulary_names gives them, with spaces between. */
bool vocabulary_has_columns(const struct table *table, const char *list);

/* The header that the formats know a column of this name as, or NULL. */
const char *vocabulary_header(const char *column);
