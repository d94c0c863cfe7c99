#include "admin/pool.h"

#include "base/clock.h"
#include "store/db.h"

enum {
    AT_ONCE_MS = 1000
};

struct pool {
    const struct database_settings *settings;
    const char *role;
    int timeout_ms;
    GAsyncQueue *idle; /* the last one used comes first, so that a quiet server keeps one connection */
};

static struct db *new_connection(const struct pool *pool)
{
    struct db *db = db_new(pool->settings, pool->role, DB_PLANS_INDEXED);

    db_set_timeout(db, pool->timeout_ms);
    return db;
}

struct pool *pool_new(const struct database_settings *settings, const char *role, unsigned size,
                      int timeout_ms)
{
    struct pool *pool = g_new(struct pool, 1);

    *pool = (struct pool){settings, role, timeout_ms, g_async_queue_new_full((GDestroyNotify)db_free)};
    for (unsigned i = 0; i < size; i++)
        g_async_queue_push_front(pool->idle, new_connection(pool));
    return pool;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    g_async_queue_unref(pool->idle);
    g_free(pool);
}

static struct db *borrow(struct pool *pool, struct error *err)
{
    struct db *db = g_async_queue_timeout_pop(pool->idle, pool->timeout_ms * G_TIME_SPAN_MILLISECOND);

    if (!db)
        error_set(err, ERROR_UNAVAILABLE, "other requests are still waiting for the database");
    return db;
}

json_t *pool_read(struct pool *pool, pool_work *work, void *context, struct error *err)
{
    struct db *db = borrow(pool, err);

    if (!db)
        return NULL;
    int64_t began_ms = clock_ms();
    json_t *result = work(db, context, err);
    if (!result && err->kind == ERROR_UNAVAILABLE && clock_ms() - began_ms < AT_ONCE_MS)
        result = work(db, context, err);
    g_async_queue_push_front(pool->idle, db);
    return result;
}

json_t *pool_change(struct pool *pool, pool_work *work, void *context, struct error *err)
{
    struct db *db = borrow(pool, err);

    if (!db)
        return NULL;
    db_free(db);
    db = new_connection(pool);
    json_t *result = work(db, context, err);
    g_async_queue_push_front(pool->idle, db);
    return result;
}
