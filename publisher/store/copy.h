/* Copying from a table that cannot be polled, such as Debezium's. Main's thread. */
#pragma once

#include "store/layout.h"

/* Debezium's names for the columns, and the start of its topics. */
extern const struct column_settings copy_defaults;

/* Defines what sql/table/copy.sql needs, for the table database.copy_from. */
MUST_CHECK bool copy_define(struct layout *layout, struct db *db, const struct table *target,
                            struct error *err);
