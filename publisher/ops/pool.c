#include "ops/pool.h"

#include "base/clock.h"

enum {
    FORGET_MS = 600000
};

struct pool {
    const GPtrArray *entries;
    GAsyncQueue *idle; /* the last one used comes first, so that a quiet server keeps one connection */
};

struct loan {
    struct pool *pool;
    struct db *host;
    GHashTable *fittings; /* by the outbox's name */
    int64_t pruned_ms;
};

struct fitting {
    const struct settings *outbox;
    struct db *db;
    int64_t used_ms;
};

static void fitting_free(void *pointer)
{
    struct fitting *fitting = pointer;

    db_free(fitting->db);
    outboxes_unref(fitting->outbox);
    g_free(fitting);
}

static void loan_free(void *pointer)
{
    struct loan *loan = pointer;

    g_hash_table_destroy(loan->fittings);
    db_free(loan->host);
    g_free(loan);
}

static void pool_free(void *pool)
{
    g_async_queue_unref(((struct pool *)pool)->idle);
    g_free(pool);
}

GPtrArray *pools_new(const GPtrArray *databases, const char *role, unsigned size, int lock_ms)
{
    GPtrArray *pools = g_ptr_array_new_with_free_func(pool_free);

    for (guint i = 0; i < databases->len; i++) {
        struct pool *pool = g_new(struct pool, 1);

        *pool = (struct pool){databases->pdata[i], g_async_queue_new_full(loan_free)};
        for (unsigned j = 0; j < size; j++) {
            const struct loan loan = {pool, outboxes_connect(pool->entries, role, lock_ms),
                                      g_hash_table_new_full(g_str_hash, g_str_equal, NULL, fitting_free),
                                      clock_ms()};

            g_async_queue_push_front(pool->idle, g_memdup2(&loan, sizeof loan));
        }
        g_ptr_array_add(pools, pool);
    }
    return pools;
}

const GPtrArray *pool_entries(const struct pool *pool)
{
    return pool->entries;
}

struct loan *pool_borrow(struct pool *pool, int timeout_ms, struct error *err)
{
    struct loan *loan = g_async_queue_timeout_pop(pool->idle, timeout_ms * G_TIME_SPAN_MILLISECOND);

    if (loan)
        db_set_timeout(loan->host, timeout_ms);
    else
        error_set(err, ERROR_UNAVAILABLE, "other requests are still waiting for the database");
    return loan;
}

static gboolean is_unused(void *name G_GNUC_UNUSED, void *fitting, void *loan)
{
    return ((const struct fitting *)fitting)->used_ms < ((const struct loan *)loan)->pruned_ms;
}

/* Outboxes come and go, so what was prepared for one is not kept for ever. */
void loan_return(struct loan *loan)
{
    if (clock_ms() - loan->pruned_ms >= FORGET_MS) {
        g_hash_table_foreach_remove(loan->fittings, is_unused, loan);
        loan->pruned_ms = clock_ms();
    }
    g_async_queue_push_front(loan->pool->idle, loan);
}

GPtrArray *loan_list(struct loan *loan, const struct settings *entry, const char *glob, enum schemas schemas,
                     struct error *err)
{
    return outboxes_list(loan->host, loan->pool->entries, entry, glob, schemas, err);
}

struct db *loan_db(struct loan *loan, const struct settings *outbox)
{
    struct fitting *fitting = g_hash_table_lookup(loan->fittings, outbox->name);

    if (!fitting) {
        fitting = g_new(struct fitting, 1);
        *fitting = (struct fitting){outboxes_ref(outbox), .db = db_beside(loan->host, &outbox->database)};
        g_hash_table_insert(loan->fittings, (void *)outbox->name, fitting);
    }
    fitting->used_ms = clock_ms();
    return fitting->db;
}

void loan_close(struct loan *loan)
{
    db_close(loan->host);
    g_hash_table_remove_all(loan->fittings);
}
