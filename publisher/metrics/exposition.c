#include "metrics/exposition.h"

#include "base/log_output.h"

#include <stddef.h>

/* What is known of one outbox. */
struct subject {
    char *label; /* outbox="name", or empty */
    const struct counters *counters;
    const json_t *figures; /* NULL if the table could not be read */
    bool is_ready;
};

static void write_head(GString *out, const char *name, const char *type, const char *help)
{
    g_string_append_printf(out, "# HELP %s %s\n# TYPE %s %s\n", name, help, name, type);
}

static void write_sample(GString *out, const char *name, const char *suffix, const char *labels, double value)
{
    char number[G_ASCII_DTOSTR_BUF_SIZE];

    g_string_append_printf(out, "%s%s%s%s%s %s\n", name, suffix, *labels ? "{" : "", labels,
                           *labels ? "}" : "", g_ascii_formatd(number, sizeof number, "%.15g", value));
}

static void write_single(GString *out, const char *name, const char *type, double value, const char *help)
{
    write_head(out, name, type, help);
    write_sample(out, name, "", "", value);
}

/* `per_unit` of the observed values make the unit that the name gives. */
static void write_histogram(GString *out, const char *name, const char *label,
                            const struct histogram *observed, double per_unit)
{
    uint64_t count = 0;

    for (int i = 0; i <= HISTOGRAM_BOUNDS; i++) {
        char bound[G_ASCII_DTOSTR_BUF_SIZE] = "+Inf";

        if (i < HISTOGRAM_BOUNDS)
            g_ascii_formatd(bound, sizeof bound, "%g", (double)observed->bounds[i] / per_unit);
        g_autofree char *labels = g_strdup_printf("%s%sle=\"%s\"", label, *label ? "," : "", bound);

        count += observed->counts[i];
        write_sample(out, name, "_bucket", labels, (double)count);
    }
    write_sample(out, name, "_sum", label, (double)observed->sum / per_unit);
    write_sample(out, name, "_count", label, (double)count);
}

#define COUNTED(member) offsetof(struct counters, member)

static const struct counted {
    const char *name;
    const char *type;
    size_t offset;
    double per_unit; /* of a histogram */
    const char *help;
} counted[] = {
    {"outbox_published_events_total", "counter", COUNTED(published), 0, "Events that were acknowledged."},
    {"outbox_retried_events_total", "counter", COUNTED(retried), 0,
     "Attempts that failed, with another to come."},
    {"outbox_failed_events_total", "counter", COUNTED(failed), 0, "Events that used their last attempt."},
    {"outbox_purged_events_total", "counter", COUNTED(purged), 0, "Rows deleted after their retention."},
    {"outbox_lost_leases_total", "counter", COUNTED(leases_lost), 0,
     "Leases that ended without being handed back."},
    {"outbox_owned_partitions", "gauge", COUNTED(partitions_owned), 0,
     "Partitions that this instance works."},
    {"outbox_publish_latency_seconds", "histogram", COUNTED(latency_ms), 1000,
     "Time from when an event was due until its acknowledgement."},
    {"outbox_batch_events", "histogram", COUNTED(batch_rows), 1, "Events in each leased batch."},
};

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

static void write_counted(GString *out, const struct subject *subjects, size_t count)
{
    write_head(out, "outbox_ready", "gauge", "1 if the outbox passes /readyz, else 0.");
    for (const struct subject *subject = subjects; subject < subjects + count; subject++)
        write_sample(out, "outbox_ready", "", subject->label, subject->is_ready);
    for (const struct counted *metric = counted; metric < counted + G_N_ELEMENTS(counted); metric++) {
        write_head(out, metric->name, metric->type, metric->help);
        for (const struct subject *subject = subjects; subject < subjects + count; subject++) {
            const void *value = (const char *)subject->counters + metric->offset;

            if (metric->per_unit > 0)
                write_histogram(out, metric->name, subject->label, value, metric->per_unit);
            else
                write_sample(out, metric->name, "", subject->label, (double)*(const _Atomic uint64_t *)value);
        }
    }
}

static void write_figures(GString *out, const struct subject *subjects, size_t count)
{
    bool has_some = false;

    write_head(out, "outbox_table_up", "gauge",
               "1 if this scrape could read the table; at 0 the other outbox_table_ metrics are absent.");
    for (const struct subject *subject = subjects; subject < subjects + count; subject++) {
        write_sample(out, "outbox_table_up", "", subject->label, subject->figures != NULL);
        has_some |= subject->figures != NULL;
    }
    for (size_t i = 0; has_some && i < G_N_ELEMENTS(status_gauges); i++) {
        write_head(out, status_gauges[i].name, "gauge", status_gauges[i].help);
        for (const struct subject *subject = subjects; subject < subjects + count; subject++) {
            const json_t *value = json_object_get(subject->figures, status_gauges[i].member);

            if (subject->figures)
                write_sample(out, status_gauges[i].name, "", subject->label,
                             json_number_value(value) + (double)json_array_size(value));
        }
    }
}

static char *label_of(const char *name)
{
    g_autoptr(GString) value = g_string_new(name);

    g_string_replace(value, "\\", "\\\\", 0);
    g_string_replace(value, "\"", "\\\"", 0);
    g_string_replace(value, "\n", "\\n", 0);
    return g_strdup_printf("outbox=\"%s\"", value->str);
}

/* The reference in docs/monitoring.md is generated from what this prints. */
char *metrics_render(struct ledger *ledger, const json_t *figures, GHashTable *ready, bool has_labels)
{
    GString *out = g_string_new(NULL);
    size_t count = json_array_size(figures);
    struct subject *subjects = g_new0(struct subject, count);

    for (size_t i = 0; i < count; i++) {
        const json_t *report = json_array_get(figures, i);
        const char *name = json_string_value(json_object_get(report, "outbox"));

        subjects[i] = (struct subject){
            has_labels ? label_of(name) : g_strdup(""), ledger_counters(ledger, name),
            json_object_get(report, "failure") ? NULL : report, !ready || g_hash_table_contains(ready, name)};
    }
    write_head(out, "outbox_build_info", "gauge", "Always 1; the label gives the version.");
    write_sample(out, "outbox_build_info", "", "version=\"" OUTBOX_VERSION "\"", 1);
    write_single(out, "outbox_dropped_log_lines_total", "counter", (double)log_output_dropped(),
                 "Lines of the log that stderr did not take.");
    write_single(out, "outbox_reloads_total", "counter", (double)ledger->reloads,
                 "Times that new settings were put to work.");
    write_single(out, "outbox_reload_refused", "gauge", ledger->is_reload_refused,
                 "1 while new settings are refused, and the old ones are at work.");
    write_counted(out, subjects, count);
    write_figures(out, subjects, count);
    for (size_t i = 0; i < count; i++)
        g_free(subjects[i].label);
    g_free(subjects);
    return g_string_free(out, FALSE);
}
