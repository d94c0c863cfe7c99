/* Copying from sources: tables that cannot be polled, such as Debezium's. Any thread. */
#pragma once

#include "store/db.h"
#include "store/table/layout.h"

/* Debezium's names for the columns, and the start of its topics. */
extern const struct column_settings copy_defaults;

/* Defines {copy_script}, which migrate runs last, for the tables of database.copy_from. */
MUST_CHECK bool copy_define(struct layout *layout, struct db *db, const struct table *target,
                            struct error *err);

/* Stops copying from the source `name`, whose table may be gone. What was copied stays. */
MUST_CHECK bool copy_remove(const struct database_settings *settings, const char *name, struct error *err);

/* The same work as a script for someone else's transaction. Free it with g_free. */
char *copy_removal_script(const struct database_settings *settings, const char *name, struct error *err);
