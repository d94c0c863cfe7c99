/* Installs and upgrades the schema. Main's thread. `partitions` is 0 to keep the table's, or take the
 * default. */
#pragma once

#include "core/settings.h"

enum {
    MIGRATE_DEFAULT_PARTITIONS = 16,
    MIGRATE_MAX_PARTITIONS = 256,
};

/* It waits for another migration, and never holds up the table's writers for more than a moment. */
MUST_CHECK bool migrate_run(const struct database_settings *settings, int partitions, struct error *err);

/* Whether migrate_script has to read the database, for the types of a user's own table. */
bool migrate_script_connects(const struct database_settings *settings);

/* The same work as one script for someone else's transaction. Free it with g_free. */
char *migrate_script(const struct database_settings *settings, int partitions, struct error *err);
