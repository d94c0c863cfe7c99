#include "metrics/exposition.h"

#include "base/log_output.h"

#include <glib.h>
#include <inttypes.h>

static void write_head(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_sample(GString *out, const char *name, const char *suffix, double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append_printf(out, "%s%s %s\n", name, suffix,
                           g_ascii_formatd(number, sizeof number, "%.15g", value));
}

static void counter(GString *out, const char *name, uint64_t count, const char *help)
{
    write_head(out, name, "counter", help);
    write_sample(out, name, "", (double)count);
}

static void gauge(GString *out, const char *name, double value, const char *help)
{
    write_head(out, name, "gauge", help);
    write_sample(out, name, "", value);
}

/* `per_unit` of the observed values make the unit that the name gives. */
static void histogram(GString *out, const char *name, const struct histogram *observed, double per_unit,
                      const char *help)
{
    uint64_t count = 0;

    write_head(out, name, "histogram", help);
    for (int i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";

        if (i < HISTOGRAM_BOUNDS)
            g_ascii_formatd(bound, sizeof bound, "%g", (double)observed->bounds[i] / per_unit);
        count += observed->counts[i];
        g_string_append_printf(out, "%s_bucket{le=\"%s\"} %" PRIu64 "\n", name, bound, count);
    }
    write_sample(out, name, "_sum", (double)observed->sum / per_unit);
    write_sample(out, name, "_count", (double)count);
}

static const struct status_gauge {
    const char *name;
    const char *member; /* of the status: a list reads as its length, and null as 0 */
    const char *help;
} status_gauges[] = {
    {"outbox_table_backlog_events", "backlog", "Pending events that are due, held ones too."},
    {"outbox_table_oldest_due_age_seconds", "oldest_age_seconds",
     "How long the oldest due event has waited; 0 if there is none."},
    {"outbox_table_held_events", "held", "Pending events behind a failed one."},
    {"outbox_table_delayed_events", "delayed", "Events whose deliver_at is still to come."},
    {"outbox_table_failed_events", "failed", "Failed events that wait for an operator."},
    {"outbox_table_held_streams", "held_streams", "Streams that a failed event holds."},
    {"outbox_table_retrying_streams", "retrying_streams", "Streams that wait for their next attempt."},
    {"outbox_table_waiting_destinations", "waiting",
     "Topics and HTTP routes whose events are set aside to wait, counted up to 20."},
    {"outbox_table_pauses", "pauses", "Pauses in force, of one destination or of all."},
    {"outbox_table_instances", "instances", "Instances with a live heartbeat."},
    {"outbox_table_unowned_partitions", "unowned_partitions", "Partitions that no instance works."},
};

/* The reference in docs/monitoring.md is generated from what this prints. */
char *metrics_render(const struct counters *counters, bool ready, const json_t *status)
{
    GString *out = g_string_new(NULL);

    write_head(out, "outbox_build_info", "gauge", "Always 1; the label gives the version.");
    write_sample(out, "outbox_build_info", "{version=\"" OUTBOX_VERSION "\"}", 1);
    gauge(out, "outbox_ready", ready, "1 if /readyz answers 200, else 0.");
    counter(out, "outbox_published_events_total", counters->published, "Events that were acknowledged.");
    counter(out, "outbox_retried_events_total", counters->retried,
            "Attempts that failed, with another to come.");
    counter(out, "outbox_failed_events_total", counters->failed, "Events that used their last attempt.");
    counter(out, "outbox_purged_events_total", counters->purged, "Rows deleted after their retention.");
    counter(out, "outbox_lost_leases_total", counters->leases_lost,
            "Leases that ended without being handed back.");
    counter(out, "outbox_dropped_log_lines_total", log_output_dropped(),
            "Lines of the log that stderr did not take.");
    counter(out, "outbox_reloads_total", counters->reloads, "Times that new settings were put to work.");
    gauge(out, "outbox_reload_refused", counters->is_reload_refused,
          "1 while new settings are refused, and the old ones are at work.");
    gauge(out, "outbox_owned_partitions", (double)counters->partitions_owned,
          "Partitions that this instance works.");
    histogram(out, "outbox_publish_latency_seconds", &counters->latency_ms, 1000,
              "Time from when an event was due until its acknowledgement.");
    histogram(out, "outbox_batch_events", &counters->batch_rows, 1, "Events in each leased batch.");

    gauge(out, "outbox_table_up", status != NULL,
          "1 if this scrape could read the table; at 0 the other outbox_table_ metrics are absent.");
    for (size_t i = 0; status && i < G_N_ELEMENTS(status_gauges); i++) {
        const json_t *value = json_object_get(status, status_gauges[i].member);

        gauge(out, status_gauges[i].name, json_number_value(value) + (double)json_array_size(value),
              status_gauges[i].help);
    }
    return g_string_free(out, FALSE);
}
