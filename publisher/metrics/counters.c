#include "metrics/counters.h"

static const int64_t latency_bounds_ms[HISTOGRAM_BOUNDS] = {2,   5,    10,   25,    50,     100,
                                                            250, 1000, 5000, 30000, 300000, 3600000};
static const int64_t batch_bounds[HISTOGRAM_BOUNDS] = {1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 10000};

void counters_init(struct counters *counters)
{
    *counters = (struct counters){.latency_ms.bounds = latency_bounds_ms, .batch_rows.bounds = batch_bounds};
}

void histogram_observe(struct histogram *histogram, int64_t value)
{
    int bucket = 0;

    while (bucket < HISTOGRAM_BOUNDS && value > histogram->bounds[bucket])
        bucket++;
    atomic_fetch_add_explicit(&histogram->counts[bucket], 1, memory_order_relaxed);
    atomic_fetch_add_explicit(&histogram->sum, value > 0 ? (uint64_t)value : 0, memory_order_relaxed);
}
