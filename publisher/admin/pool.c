#include "admin/pool.h"

#include "base/clock.h"
#include "store/db.h"

#include <pthread.h>
#include <time.h>

enum {
    AT_ONCE_MS = 1000
};

struct pool {
    const struct database_settings *settings;
    const char *role;
    int timeout_ms;
    pthread_mutex_t lock;
    pthread_cond_t returned;
    GQueue idle; /* the last one used comes first, so that a quiet server keeps one connection */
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
    pthread_condattr_t attributes;

    *pool = (struct pool){.settings = settings, .role = role, .timeout_ms = timeout_ms};
    pthread_mutex_init(&pool->lock, NULL);
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&pool->returned, &attributes);
    pthread_condattr_destroy(&attributes);
    while (pool->idle.length < size)
        g_queue_push_head(&pool->idle, new_connection(pool));
    return pool;
}

void pool_free(struct pool *pool)
{
    if (!pool)
        return;
    while (pool->idle.length > 0)
        db_free(g_queue_pop_head(&pool->idle));
    pthread_cond_destroy(&pool->returned);
    pthread_mutex_destroy(&pool->lock);
    g_free(pool);
}

static struct db *borrow(struct pool *pool, struct error *err)
{
    int64_t until_us = g_get_monotonic_time() + pool->timeout_ms * G_TIME_SPAN_MILLISECOND;
    struct timespec until = {.tv_sec = until_us / G_USEC_PER_SEC,
                             .tv_nsec = until_us % G_USEC_PER_SEC * 1000};
    bool in_time = true;

    pthread_mutex_lock(&pool->lock);
    while (pool->idle.length == 0 && in_time)
        in_time = pthread_cond_timedwait(&pool->returned, &pool->lock, &until) == 0;
    struct db *db = g_queue_pop_head(&pool->idle);
    pthread_mutex_unlock(&pool->lock);
    if (!db)
        error_set(err, ERROR_UNAVAILABLE, "other requests are still waiting for the database");
    return db;
}

static void give_back(struct pool *pool, struct db *db)
{
    pthread_mutex_lock(&pool->lock);
    g_queue_push_head(&pool->idle, db);
    pthread_cond_signal(&pool->returned);
    pthread_mutex_unlock(&pool->lock);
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
    give_back(pool, db);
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
    give_back(pool, db);
    return result;
}
