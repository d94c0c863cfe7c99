/* Installs, upgrades and mends the schema. Main's thread. */
#pragma once

#include "base/settings.h"

enum {
    MIGRATE_DEFAULT_PARTITIONS = 16,
    MIGRATE_MAX_PARTITIONS = 256,
};

/* The code of the error when a publication stands in the way, as sql/migrate/publications.sql raises it. */
#define MIGRATE_PUBLISHED "OX001"

struct migrate_options {
    int partitions;           /* 0 to keep the table's, or take the default */
    bool append_only;         /* make the table that, if it is not yet */
    bool ignore_publications; /* go on though logical replication may stop */
};

/* It waits for another migration, and never holds up the table's writers for more than a moment. */
MUST_CHECK bool migrate_run(const struct database_settings *settings, const struct migrate_options *options,
                            struct error *err);

/* Whether migrate_script has to read the database, for the types of a user's own table. */
bool migrate_script_connects(const struct database_settings *settings);

/* The same work as one script for someone else's transaction. Free it with g_free. */
char *migrate_script(const struct database_settings *settings, const struct migrate_options *options,
                     struct error *err);

/* Whether the table is known to have been migrated with these settings, so that migrate adopts nothing. */
bool migrate_is_adopted(const struct database_settings *settings);
