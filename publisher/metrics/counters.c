#include "metrics/counters.h"

#include <string.h>

static const int64_t latency_bounds_ms[HISTOGRAM_BOUNDS] = {2,   5,    10,   25,    50,     100,
                                                            250, 1000, 5000, 30000, 300000, 3600000};
static const int64_t batch_bounds[HISTOGRAM_BOUNDS] = {1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10000};

static struct destination_counters *destination_new(const char *name)
{
    struct destination_counters *destination = g_new(struct destination_counters, 1);

    *destination = (struct destination_counters){g_strdup(name), .latency_ms.bounds = latency_bounds_ms};
    return destination;
}

static void destination_free(void *destination)
{
    if (destination)
        g_free(((struct destination_counters *)destination)->name);
    g_free(destination);
}

static void counters_free(void *pointer)
{
    struct counters *counters = pointer;

    g_hash_table_destroy(counters->named);
    destination_free(counters->others);
    g_free(counters);
}

void ledger_init(struct ledger *ledger)
{
    *ledger =
        (struct ledger){.by_outbox = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, counters_free)};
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
        *counters = (struct counters){
            .latency_ms.bounds = latency_bounds_ms,
            .batch_rows.bounds = batch_bounds,
            .named = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destination_free)};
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

static struct destination_counters *others_of(struct ledger *ledger, struct counters *counters)
{
    if (counters->others)
        return counters->others;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ledger->lock);

    if (!counters->others)
        counters->others = destination_new(OTHER_DESTINATIONS);
    return counters->others;
}

/* Bounded: at most MAX_NAMED_DESTINATIONS get counters of their own, and keep them. Once that many are
 * counted, no table of them changes again, so the destinations that came too late cost no lock. */
static struct destination_counters *own_of(struct ledger *ledger, struct counters *counters, const char *name)
{
    if (ledger->named_destinations == MAX_NAMED_DESTINATIONS)
        return g_hash_table_lookup(counters->named, name);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ledger->lock);
    struct destination_counters *own = g_hash_table_lookup(counters->named, name);

    if (!own && ledger->named_destinations < MAX_NAMED_DESTINATIONS) {
        own = destination_new(name);
        g_hash_table_insert(counters->named, own->name, own);
        ledger->named_destinations++;
    }
    g_assert(ledger->named_destinations <= MAX_NAMED_DESTINATIONS);
    return own;
}

struct destination_counters *ledger_destination(struct ledger *ledger, struct counters *counters,
                                                const char *name)
{
    bool may_be_named = name && !g_str_equal(name, OTHER_DESTINATIONS);
    struct destination_counters *own = may_be_named ? own_of(ledger, counters, name) : NULL;

    return own ?: others_of(ledger, counters);
}

static int by_name(const void *one, const void *other)
{
    return strcmp((*(struct destination_counters *const *)one)->name,
                  (*(struct destination_counters *const *)other)->name);
}

GPtrArray *ledger_list_destinations(struct ledger *ledger, const struct counters *counters)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&ledger->lock);
    GPtrArray *destinations = g_ptr_array_new();
    GHashTableIter iterator;

    g_hash_table_iter_init(&iterator, counters->named);
    for (void *destination; g_hash_table_iter_next(&iterator, NULL, &destination);)
        g_ptr_array_add(destinations, destination);
    if (counters->others)
        g_ptr_array_add(destinations, counters->others);
    g_ptr_array_sort(destinations, by_name);
    return destinations;
}

void histogram_observe(struct histogram *histogram, int64_t value)
{
    int bucket = 0;

    while (bucket < HISTOGRAM_BOUNDS && value > histogram->bounds[bucket])
        bucket++;
    atomic_fetch_add_explicit(&histogram->counts[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&histogram->sum, value > 0 ? (uint64_t)value : 0, memory_order_relaxed);
}
