#include "metrics/exposition.h"

#include "base/log_output.h"

#include <glib.h>
#include <inttypes.h>
#include <stddef.h>

struct metric {
    const char *name;
    const char *type;
    void (*write)(GString *out, const struct metric *metric, const struct readings *readings);
    size_t offset;      /* in struct counters */
    double per_unit;    /* how many of a histogram's counts make the unit that its name gives */
    const char *member; /* of the status */
    const char *help;
};

static void write_sample(GString *out, const char *name, const char *suffix, double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append_printf(out, "%s%s %s\n", name, suffix,
                           g_ascii_formatd(number, sizeof number, "%.15g", value));
}

static void write_count(GString *out, const struct metric *metric, const struct readings *readings)
{
    const _Atomic uint64_t *count = G_STRUCT_MEMBER_P(readings->counters, metric->offset);

    write_sample(out, metric->name, "", (double)*count);
}

static void write_histogram(GString *out, const struct metric *metric, const struct readings *readings)
{
    const struct histogram *histogram = G_STRUCT_MEMBER_P(readings->counters, metric->offset);
    uint64_t count = 0;

    for (int i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";

        if (i < HISTOGRAM_BOUNDS)
            g_ascii_formatd(bound, sizeof bound, "%g", (double)histogram->bounds[i] / metric->per_unit);
        count += histogram->counts[i];
        g_string_append_printf(out, "%s_bucket{le=\"%s\"} %" PRIu64 "\n", metric->name, bound, count);
    }
    write_sample(out, metric->name, "_sum", (double)histogram->sum / metric->per_unit);
    write_sample(out, metric->name, "_count", (double)count);
}

/* A list reads as its length, true as 1, and false and null as 0. */
static void write_status(GString *out, const struct metric *metric, const struct readings *readings)
{
    const json_t *value = json_object_get(readings->status, metric->member);

    write_sample(out, metric->name, "",
                 json_number_value(value) + (double)json_array_size(value) + json_is_true(value));
}

static void write_ready(GString *out, const struct metric *metric, const struct readings *readings)
{
    write_sample(out, metric->name, "", readings->ready);
}

static void write_table_up(GString *out, const struct metric *metric, const struct readings *readings)
{
    write_sample(out, metric->name, "", readings->status != NULL);
}

static void write_dropped(GString *out, const struct metric *metric, const struct readings *readings)
{
    (void)readings;
    write_sample(out, metric->name, "", (double)log_output_dropped());
}

static void write_version(GString *out, const struct metric *metric, const struct readings *readings)
{
    (void)readings;
    write_sample(out, metric->name, "{version=\"" OUTBOX_VERSION "\"}", 1);
}

#define COUNTER(field) .type = "counter", .write = write_count, .offset = offsetof(struct counters, field)
#define GAUGE(field) .type = "gauge", .write = write_count, .offset = offsetof(struct counters, field)
#define HISTOGRAM(field, scale)                                                                \
    .type = "histogram", .write = write_histogram, .offset = offsetof(struct counters, field), \
    .per_unit = (scale)
#define STATUS(key) .type = "gauge", .write = write_status, .member = (key)

/* The reference in docs/monitoring.md is generated from what this table prints. */
static const struct metric metrics[] = {
    {"outbox_build_info", "gauge", write_version, .help = "Always 1; the label gives the version."},
    {"outbox_ready", "gauge", write_ready, .help = "1 if /readyz answers 200, else 0."},
    {"outbox_published_events_total", COUNTER(published), .help = "Events that were acknowledged."},
    {"outbox_retried_events_total", COUNTER(retried), .help = "Attempts that failed, with another to come."},
    {"outbox_failed_events_total", COUNTER(failed), .help = "Events that used their last attempt."},
    {"outbox_purged_events_total", COUNTER(purged), .help = "Rows deleted after their retention."},
    {"outbox_lost_leases_total", COUNTER(leases_lost),
     .help = "Leases that ended without being handed back."},
    {"outbox_dropped_log_lines_total", "counter", write_dropped,
     .help = "Lines of the log that stderr did not take."},
    {"outbox_owned_partitions", GAUGE(partitions_owned), .help = "Partitions that this instance works."},
    {"outbox_publish_latency_seconds", HISTOGRAM(latency_ms, 1000),
     .help = "Time from when an event was due until its acknowledgement."},
    {"outbox_batch_events", HISTOGRAM(batch_rows, 1), .help = "Events in each leased batch."},

    {"outbox_table_up", "gauge", write_table_up,
     .help = "1 if this scrape could read the table; at 0 the other outbox_table_ metrics are absent."},
    {"outbox_table_backlog_events", STATUS("backlog"), .help = "Pending events that are due, held ones too."},
    {"outbox_table_oldest_due_age_seconds", STATUS("oldest_age_seconds"),
     .help = "How long the oldest due event has waited; 0 if there is none."},
    {"outbox_table_held_events", STATUS("held"), .help = "Pending events behind a failed one."},
    {"outbox_table_delayed_events", STATUS("delayed"), .help = "Events whose deliver_at is still to come."},
    {"outbox_table_failed_events", STATUS("failed"), .help = "Failed events that wait for an operator."},
    {"outbox_table_held_streams", STATUS("held_streams"), .help = "Streams that a failed event holds."},
    {"outbox_table_retrying_streams", STATUS("retrying_streams"),
     .help = "Streams that wait for their next attempt."},
    {"outbox_table_waiting_destinations", STATUS("waiting"),
     .help = "Topics and HTTP routes whose events are set aside to wait, counted up to 20."},
    {"outbox_table_pauses", STATUS("pauses"), .help = "Pauses in force, of one destination or of all."},
    {"outbox_table_instances", STATUS("instances"), .help = "Instances with a live heartbeat."},
    {"outbox_table_unowned_partitions", STATUS("unowned_partitions"),
     .help = "Partitions that no instance works."},
};

char *metrics_render(const struct readings *readings)
{
    GString *out = g_string_new(NULL);

    for (const struct metric *metric = metrics; metric < metrics + G_N_ELEMENTS(metrics); metric++) {
        if (metric->member && !readings->status)
            continue;
        g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", metric->name, metric->help, metric->name,
                               metric->type);
        metric->write(out, metric, readings);
    }
    return g_string_free(out, FALSE);
}
