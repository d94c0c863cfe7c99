#include "cli/command.h"

#include "cli/output.h"
#include "ops/members.h"
#include "ops/tune/tune.h"
#include "store/migrate/migrate.h"

#include <stdio.h>

enum {
    DEFAULT_EVENTS = 50000,
    DEFAULT_KEYS = 1000,
    DEFAULT_PAYLOAD_BYTES = 500,
    MEGABYTE = 1 << 20,
};

#define DEFAULT_BACKLOG_BYTES (INT64_C(100) * MEGABYTE)
#define MAX_BACKLOG_BYTES (INT64_C(4096) * MEGABYTE)

static gint by_demand(gconstpointer left, gconstpointer right)
{
    const struct tune_pair *a = left;
    const struct tune_pair *b = right;

    return a->workers != b->workers ? a->workers - b->workers : a->batch_size - b->batch_size;
}

static void add_pair(GArray *pairs, struct tune_pair pair)
{
    if (!g_array_binary_search(pairs, &pair, by_demand, NULL))
        g_array_sort(g_array_append_val(pairs, pair), by_demand);
}

static GArray *list_pairs(const struct invocation *invocation)
{
    static const char *const usual_workers[] = {"1", "2", "4", "8", NULL};
    static const char *const usual_sizes[] = {"250", "1000", "4000", NULL};
    const struct publisher_settings *current = &invocation->settings->publisher;
    const char *const *workers = flag_texts(invocation, "workers");
    const char *const *sizes = flag_texts(invocation, "batch-size");
    GArray *pairs = g_array_new(FALSE, FALSE, sizeof(struct tune_pair));

    if (!*workers && !*sizes && current->workers <= MIGRATE_DEFAULT_PARTITIONS)
        add_pair(pairs, (struct tune_pair){current->workers, current->batch_size});
    for (workers = *workers ? workers : usual_workers; *workers; workers++)
        for (const char *const *size = *sizes ? sizes : usual_sizes; *size; size++)
            add_pair(pairs, (struct tune_pair){(int)g_ascii_strtoll(*workers, NULL, 10),
                                               (int)g_ascii_strtoll(*size, NULL, 10)});
    return pairs;
}

static void print_progress(const char *line)
{
    fprintf(stderr, "tune: %s\n", line);
}

static const char *advice_on(const json_t *trial)
{
    if (member_is(trial, "limit", "postgresql"))
        return "PostgreSQL is the limit. More instances will not raise the rate; a lighter mode, or a faster "
               "or nearer database, can.";
    if (member_is(trial, "limit", "kafka"))
        return "Kafka is the limit. Try a larger publisher.max_in_flight, or compression.type=lz4 in "
               "kafka.properties.";
    return "This process is the limit. Give it more cores and workers, or add an instance.";
}

static void print_result(json_t *result)
{
    static const struct output_column columns[] = {
        {"mode", "MODE", CELL_TEXT, 0},
        {"workers", "WORKERS", CELL_NUMBER, 0},
        {"batch_size", "BATCH SIZE", CELL_NUMBER, 0},
        {"events_per_second", "EVENTS/S", CELL_NUMBER, 0},
        {"latency_p50_ms", "P50 MS", CELL_NUMBER, 0},
        {"latency_p99_ms", "P99 MS", CELL_NUMBER, 0},
        {"megabytes", "MEMORY MB", CELL_NUMBER, 0},
        {"limit", "LIMIT", CELL_TEXT, 0},
        {0},
    };
    json_auto_t *trials = json_copy(json_object_get(result, "trials"));
    json_t *lighter = json_object_get(result, "lighter_modes");
    const json_t *best = json_object_get(result, "best");

    json_array_extend(trials, lighter);
    for (size_t i = 0; i < json_array_size(trials); i++) {
        json_t *trial = json_array_get(trials, i);
        double bytes = member_number(trial, "memory_bytes");

        json_object_set_new(trial, "megabytes", json_real(bytes / MEGABYTE));
    }
    output_table(trials, columns);
    if (json_array_size(lighter) > 0)
        puts("\nUnstamped is publisher.stamp_rows = false, and append-only is `outbox migrate "
             "--append-only`.");
    printf("\n%s\n\nThe least demanding settings within 5%% of the highest rate:\n\n", advice_on(best));
    printf("publisher = {\n    workers = %d;\n    batch_size = %d;\n};\n", (int)member_int(best, "workers"),
           (int)member_int(best, "batch_size"));
}

static bool plan_is_sound(const struct tune_plan *plan, struct error *err)
{
    if (!plan->settings->kafka.brokers) {
        error_set(err, ERROR_USAGE, "tune measures publishing to Kafka, and kafka.brokers is not set");
        return error_hint(err, "it never sends to the URL of a route");
    }
    if (plan->payload_bytes >= plan->settings->publisher.max_event_bytes) {
        error_set(err, ERROR_USAGE,
                  "payloads of %" G_GINT64_FORMAT " bytes do not fit publisher.max_event_size",
                  plan->payload_bytes);
        return error_hint(err, "lower --payload-bytes");
    }
    if (plan->events * plan->payload_bytes > MAX_BACKLOG_BYTES) {
        error_set(err, ERROR_USAGE, "a trial's events would take more than 4GB");
        return error_hint(err, "lower --events or --payload-bytes");
    }
    return true;
}

static bool run(const struct invocation *invocation, struct error *err)
{
    const struct log_settings *log = &invocation->settings->log;
    g_autoptr(GArray) pairs = list_pairs(invocation);
    int64_t payload_bytes = flag_number(invocation, "payload-bytes", DEFAULT_PAYLOAD_BYTES);
    const struct tune_plan plan = {
        .settings = invocation->settings,
        .pairs = pairs,
        .events =
            flag_number(invocation, "events", MIN(DEFAULT_EVENTS, DEFAULT_BACKLOG_BYTES / payload_bytes)),
        .keys = flag_number(invocation, "keys", DEFAULT_KEYS),
        .payload_bytes = payload_bytes,
        .progress = print_progress,
    };

    /* Each trial would log its start and its stop. */
    log_configure(log->level == LOG_LEVEL_INFO ? LOG_LEVEL_WARNING : log->level, log->format);
    json_auto_t *result = plan_is_sound(&plan, err) ? ops_tune(&plan, err) : NULL;

    return command_show(invocation, result, print_result);
}

#define NUMBER(least, most) .type = FLAG_NUMBER, .value = "N", .min = (least), .max = (most)

static const struct flag flags[] = {
    {.name = "workers",
     NUMBER(1, MIGRATE_DEFAULT_PARTITIONS),
     .repeats = true,
     .help = "Try this many workers, in place of 1, 2, 4 and 8."},
    {.name = "batch-size",
     NUMBER(1, 100000),
     .repeats = true,
     .help = "Try this batch size, in place of 250, 1000 and 4000."},
    {.name = "events",
     NUMBER(1, 10000000),
     .help = "Publish N events in each trial; more give steadier figures. The default is 50000, or 100MB if "
             "that is less."},
    {.name = "keys", NUMBER(1, 5000), .help = "Spread them over N keys. The default is 1000."},
    {.name = "payload-bytes",
     NUMBER(2, 100 * MEGABYTE),
     .help = "The size of each payload. The default is 500."},
    {0},
};

const struct command command_tune = {
    .name = "tune",
    .summary = "Measure batch sizes and worker counts on your own servers.",
    .description =
        "It publishes made-up events at full speed, which loads both servers for about a minute. "
        "They go from a scratch table to a scratch topic, which it removes afterwards, also when "
        "it is interrupted. Real events and routes are left alone.\n"
        "It needs the right to create tables in the outbox table's schema, and to create, write and "
        "delete topics that begin \"outbox-tune-\".",
    .example = "outbox tune\noutbox tune --workers 2 --workers 4 --payload-bytes 4000",
    .flags = flags,
    .has_json = true,
    .uses = USES_DATABASE | USES_KAFKA,
    .run = run,
    .scope = SCOPE_ONE,
};
