/* What people call the columns and statuses of their outbox tables. Pure; any thread. */
#pragma once

#include "core/event.h"
#include "store/roles.h"

/* Every name for the role, in lower case and without punctuation. Free them with g_strfreev. */
char **vocabulary_names(enum role role);

/* The table's columns whose names say most clearly that they play the role; there may be none, or several. */
GPtrArray *vocabulary_columns(const struct table *table, enum role role);

/* What a status value says. `*is_interim` is set for one such as "sending", which is pending but not to be
 * written. */
bool vocabulary_status(const char *value, enum event_status *status, bool *is_interim);

/* The header that the formats know a column of this name as, or NULL. */
const char *vocabulary_header(const char *column);
