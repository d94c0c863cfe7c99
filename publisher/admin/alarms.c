#include "admin/alarms.h"

#include "admin/alarm.h"
#include "base/clock.h"
#include "base/thread.h"
#include "base/waker.h"

enum {
    TICK_MS = 1000,
    SEARCH_MS = 10000,
    SPREAD_MS = 500, /* for each further outbox, so that publishing starts sooner */
};

struct alarms {
    struct pool *pool;
    struct ledger *ledger;
    atomic_bool is_stopping;
    struct waker waker;
    pthread_t thread;

    GHashTable *by_outbox; /* the thread's own */
};

static GHashTable *table_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)alarm_free);
}

static GPtrArray *list_outboxes(struct pool *pool)
{
    const GPtrArray *entries = pool_entries(pool);
    g_autoptr(GPtrArray) outboxes = g_ptr_array_new_with_free_func((GDestroyNotify)outboxes_unref);
    struct error unused; /* the keeper logs it */
    g_autoptr(pool_loan) loan = pool_borrow(pool, ALARM_TIMEOUT_MS, &unused);

    for (guint i = 0; i < entries->len; i++) {
        GPtrArray *some = loan ? loan_list(loan, entries->pdata[i], NULL, SCHEMAS_WITH_TABLE, &unused) : NULL;

        if (!some)
            return NULL;
        g_ptr_array_extend_and_steal(outboxes, some);
    }
    return g_steal_pointer(&outboxes);
}

static void search(struct alarms *alarms)
{
    g_autoptr(GPtrArray) outboxes = list_outboxes(alarms->pool);

    if (!outboxes)
        return;
    g_autoptr(GHashTable) before = alarms->by_outbox;

    alarms->by_outbox = table_new();
    for (guint i = 0; i < outboxes->len; i++) {
        const struct settings *outbox = outboxes->pdata[i];
        void *name = NULL;
        void *alarm = NULL;

        if (!g_hash_table_steal_extended(before, outbox->name, &name, &alarm))
            alarm = alarm_new(outbox, alarms->pool, alarms->ledger, (int64_t)(outboxes->len - 1) * SPREAD_MS,
                              &alarms->is_stopping);
        g_hash_table_insert(alarms->by_outbox, name ?: g_strdup(outbox->name), alarm);
    }
}

static void watch(void *argument)
{
    struct alarms *alarms = argument;

    for (int64_t search_ms = 0; !alarms->is_stopping;) {
        GHashTableIter iterator;

        if (clock_ms() >= search_ms) {
            search(alarms);
            search_ms = clock_ms() + SEARCH_MS;
        }
        waker_sleep(&alarms->waker, TICK_MS);
        g_hash_table_iter_init(&iterator, alarms->by_outbox);
        for (void *alarm; !alarms->is_stopping && g_hash_table_iter_next(&iterator, NULL, &alarm);)
            alarm_tick(alarm);
    }
}

struct alarms *alarms_start(struct pool *pool, struct ledger *ledger)
{
    struct alarms *alarms = g_new(struct alarms, 1);

    *alarms = (struct alarms){pool, ledger, .by_outbox = table_new()};
    waker_init(&alarms->waker);
    alarms->thread = thread_start("alarms", watch, alarms);
    return alarms;
}

void alarms_wind_down(struct alarms *alarms)
{
    alarms->is_stopping = true;
    waker_wake(&alarms->waker);
}

void alarms_stop(struct alarms *alarms)
{
    alarms_wind_down(alarms);
    pthread_join(alarms->thread, NULL);
    waker_destroy(&alarms->waker);
    g_hash_table_destroy(alarms->by_outbox);
    g_free(alarms);
}
