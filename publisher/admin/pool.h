/* A few database connections, lent to one request at a time and opened when first needed. Any thread. */
#pragma once

#include "base/settings.h"

#include <jansson.h>

struct db;
struct pool;

typedef json_t *pool_work(struct db *db, void *context, struct error *err);

/* `timeout_ms` bounds each statement, and the wait for a free connection. */
struct pool *pool_new(const struct database_settings *settings, const char *role, unsigned size,
                      int timeout_ms);
void pool_free(struct pool *pool);

/* A kept connection may have died unnoticed. So a read that fails at once is run again, and a change, which
 * must not be, gets a new connection. */
json_t *pool_read(struct pool *pool, pool_work *work, void *context, struct error *err);
json_t *pool_change(struct pool *pool, pool_work *work, void *context, struct error *err);
