#include "metrics/counters.h"

static const int64_t latency_bounds_ms[HISTOGRAM_BOUNDS] = {2,   5,    10,   25,    50,     100,
                                                            250, 1000, 5000, 30000, 300000, 3600000};
static const int64_t batch_bounds[HISTOGRAM_BOUNDS] = {1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10000};

void ledger_init(struct ledger *ledger)
{
    *ledger = (struct ledger){.by_outbox = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
}

void ledger_destroy(struct ledger *ledger)
{
    g_hash_table_destroy(ledger->by_outbox);
    g_mutex_clear(&ledger->lock);
}

struct counters *ledger_counters(struct ledger *ledger, const char *outbox)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ledger->lock);
    struct counters *counters = g_hash_table_lookup(ledger->by_outbox, outbox);

    if (!counters) {
        counters = g_new(struct counters, 1);
        *counters =
            (struct counters){.latency_ms.bounds = latency_bounds_ms, .batch_rows.bounds = batch_bounds};
        g_hash_table_insert(ledger->by_outbox, g_strdup(outbox), counters);
    }
    return counters;
}

uint64_t ledger_count_published(struct ledger *ledger)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ledger->lock);
    GHashTableIter iterator;
    uint64_t published = 0;

    g_hash_table_iter_init(&iterator, ledger->by_outbox);
    for (void *counters; g_hash_table_iter_next(&iterator, NULL, &counters);)
        published += ((const struct counters *)counters)->published;
    return published;
}

void histogram_observe(struct histogram *histogram, int64_t value)
{
    int bucket = 0;

    while (bucket < HISTOGRAM_BOUNDS && value > histogram->bounds[bucket])
        bucket++;
    atomic_fetch_add_explicit(&histogram->counts[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&histogram->sum, value > 0 ? (uint64_t)value : 0, memory_order_relaxed);
}
