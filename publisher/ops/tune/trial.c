#include "ops/tune/trial.h"

#include "base/clock.h"
#include "instance/instance.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef __GLIBC__
#include <malloc.h>
#endif

enum {
    ROWS_PER_INSERT = 5000,
    BYTES_PER_INSERT = 8 << 20,
    STALL_MS = 30000,
    BACKLOG_POLL_US = 2000,
    SINGLE_POLL_US = 100,
    SINGLES = 100,
    SINGLES_MS = 3000, /* far servers get fewer */
};

struct trial {
    const struct tune_plan *plan;
    struct scratch *scratch;
    struct instance *instance;
    const struct counters *counters;
    int64_t memory_bytes;
    json_t *result;
};

/* What the process has spent so far. */
struct spent {
    int64_t wall_us, cpu_us, awake_us, kafka_us;
};

static sigset_t stop_signals(void)
{
    sigset_t signals;

    sigemptyset(&signals);
    sigaddset(&signals, SIGINT);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGHUP);
    return signals;
}

void tune_defer_signals(void)
{
    sigset_t signals = stop_signals();

    sigaddset(&signals, SIGPIPE); /* a closed stderr must not skip the cleaning up */
    pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

bool tune_pause(int microseconds, struct error *err)
{
    sigset_t signals = stop_signals();
    int number = sigtimedwait(&signals, NULL, &(struct timespec){.tv_nsec = microseconds * 1000L});

    return number < 0 || error_set(err, ERROR_FAILED, "interrupted");
}

static struct spent spent_so_far(const struct counters *counters)
{
    struct timespec cpu;

    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &cpu);
    return (struct spent){g_get_monotonic_time(), cpu.tv_sec * G_USEC_PER_SEC + cpu.tv_nsec / 1000,
                          (int64_t)counters->awake_us, (int64_t)counters->awaiting_sinks_us};
}

static int64_t resident_bytes(void)
{
    g_autofree char *pages = NULL;

    if (!g_file_get_contents("/proc/self/statm", &pages, NULL, NULL) || !strchr(pages, ' '))
        return 0;
    return g_ascii_strtoll(strchr(pages, ' '), NULL, 10) * sysconf(_SC_PAGESIZE);
}

static int64_t count_read(const struct counters *counters)
{
    return (int64_t)counters->batch_rows.sum;
}

static int64_t count_acknowledged(const struct counters *counters)
{
    uint64_t count = 0;

    for (int i = 0; i <= HISTOGRAM_BOUNDS; i++)
        count += counters->latency_ms.counts[i];
    return (int64_t)count;
}

static int64_t count_marked(const struct counters *counters)
{
    return (int64_t)counters->published;
}

static bool explain_stall(const struct trial *trial, struct error *err)
{
    if (instance_is_ready(trial->instance, NULL, err))
        error_set(err, ERROR_FAILED, "no event was published for %d s", STALL_MS / 1000);
    return false;
}

static bool await_count(struct trial *trial, int64_t (*count)(const struct counters *), int64_t wanted,
                        int poll_us, struct error *err)
{
    int64_t last = 0;
    int64_t moved_ms = clock_ms();

    for (int64_t reached; (reached = count(trial->counters)) < wanted; last = reached) {
        if (trial->counters->retried || trial->counters->failed) {
            error_set(err, ERROR_FAILED, "the made-up events are refused, for the reason logged above");
            return error_hint(err, "if they are too large, lower --payload-bytes");
        }
        if (reached > last) {
            moved_ms = clock_ms();
            trial->memory_bytes = MAX(trial->memory_bytes, resident_bytes());
        }
        if (clock_ms() - moved_ms > STALL_MS)
            return explain_stall(trial, err);
        if (!tune_pause(poll_us, err))
            return false;
    }
    return true;
}

static bool fill(const struct trial *trial, struct error *err)
{
    const struct tune_plan *plan = trial->plan;
    int64_t step = CLAMP(BYTES_PER_INSERT / plan->payload_bytes, 1, ROWS_PER_INSERT);
    bool filled = scratch_empty(trial->scratch, err);

    for (int64_t left = plan->events; filled && left > 0; left -= step)
        filled = tune_pause(0, err) &&
                 scratch_insert(trial->scratch, MIN(left, step), plan->keys, plan->payload_bytes, err);
    return filled;
}

/* A worker that is awake and not computing is waiting for PostgreSQL. */
static const char *find_limit(struct spent before, struct spent after)
{
    int64_t wall_us = after.wall_us - before.wall_us;
    int64_t cpu_us = after.cpu_us - before.cpu_us;
    int64_t database_us = after.awake_us - before.awake_us - cpu_us;
    int64_t kafka_us = after.kafka_us - before.kafka_us;
    bool cores_are_full = cpu_us > wall_us * g_get_num_processors() * 4 / 5;

    if (cores_are_full || cpu_us > MAX(database_us, kafka_us))
        return "outbox";
    return database_us >= kafka_us ? "postgresql" : "kafka";
}

static bool time_backlog(struct trial *trial, struct error *err)
{
    if (!await_count(trial, count_read, 1, SINGLE_POLL_US, err))
        return false;
    struct spent before = spent_so_far(trial->counters);

    if (!await_count(trial, count_marked, trial->plan->events, BACKLOG_POLL_US, err))
        return false;
    struct spent after = spent_so_far(trial->counters);
    int64_t rate = trial->plan->events * G_USEC_PER_SEC / MAX(after.wall_us - before.wall_us, 1);

    json_object_set_new(trial->result, "events_per_second", json_integer(rate));
    json_object_set_new(trial->result, "limit", json_string(find_limit(before, after)));
    return true;
}

static int by_value(const void *left, const void *right)
{
    return (*(const int64_t *)left > *(const int64_t *)right) -
           (*(const int64_t *)left < *(const int64_t *)right);
}

static json_t *percentile_ms(const int64_t *sorted_us, int count, int percent)
{
    int64_t latency_us = sorted_us[(count - 1) * percent / 100];

    return json_real(round((double)latency_us / 100) / 10);
}

/* From each commit to its acknowledgement, one event at a time. */
static bool time_singles(struct trial *trial, struct error *err)
{
    int64_t latencies_us[SINGLES];
    int64_t until_ms = clock_ms() + SINGLES_MS;
    int count = 0;

    do {
        int64_t acknowledged = count_acknowledged(trial->counters);

        if (!scratch_insert(trial->scratch, 1, 1, trial->plan->payload_bytes, err))
            return false;
        int64_t committed_us = g_get_monotonic_time();

        if (!await_count(trial, count_acknowledged, acknowledged + 1, SINGLE_POLL_US, err))
            return false;
        latencies_us[count++] = g_get_monotonic_time() - committed_us;
    } while (count < MIN(SINGLES, trial->plan->events) && clock_ms() < until_ms);
    qsort(latencies_us, count, sizeof *latencies_us, by_value);
    json_object_set_new(trial->result, "latency_p50_ms", percentile_ms(latencies_us, count, 50));
    json_object_set_new(trial->result, "latency_p99_ms", percentile_ms(latencies_us, count, 99));
    return true;
}

json_t *tune_trial(const struct tune_plan *plan, const struct settings *settings, struct scratch *scratch,
                   struct error *err)
{
    json_auto_t *result = json_pack("{si si}", "workers", settings->publisher.workers, "batch_size",
                                    settings->publisher.batch_size);
    struct trial trial = {.plan = plan, .scratch = scratch, .result = result};

#ifdef __GLIBC__
    malloc_trim(0); /* or this trial would be charged with the last one's memory */
#endif
    g_autoptr(GPtrArray) databases = g_ptr_array_new();
    g_autoptr(GPtrArray) entries = g_ptr_array_new();
    struct ledger ledger;

    g_ptr_array_add(databases, entries);
    g_ptr_array_add(entries, (void *)settings);
    ledger_init(&ledger);
    trial.counters = ledger_counters(&ledger, settings->name);
    bool measured = fill(&trial, err) && (trial.instance = instance_start(databases, &ledger, err)) &&
                    time_backlog(&trial, err) && time_singles(&trial, err);

    json_object_set_new(result, "memory_bytes", json_integer(MAX(trial.memory_bytes, resident_bytes())));
    instance_stop(trial.instance);
    ledger_destroy(&ledger);
    return measured ? json_incref(result) : NULL;
}
