/* The record that migrate keeps of the tables in database.copy_from. On the connection's thread. */
#pragma once

#include "store/table/layout.h"

/* The schema and name of each recorded source that `name`, from the setting `option`, may mean. */
pg_result *sources_find(const struct layout *layout, struct connection *connection, const char *option,
                        const char *name, struct error *err);

/* Fails, with the remedy, if migrate has not made each of `names` a source. Whether the sources are in order
 * is a condition, sql/conditions/sources.sql. */
MUST_CHECK bool sources_check(const struct layout *layout, struct connection *connection, char *const *names,
                              const struct table *target, struct error *err);
