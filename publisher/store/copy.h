/* Copying from a table that cannot be polled, such as Debezium's. Main's thread. */
#pragma once

#include "store/layout.h"

/* Debezium's names for the columns, and the start of its topics. */
extern const struct column_settings copy_defaults;

/* Defines {copy_script}, which migrate runs last, for the tables of database.copy_from. */
MUST_CHECK bool copy_define(struct layout *layout, struct db *db, const struct table *target,
                            struct error *err);

/* Fails, with the remedy, if database.copy_from names a table that migrate has not made a source. */
MUST_CHECK bool copy_check_installed(const struct layout *layout, struct db *db, const struct table *target,
                                     struct error *err);
