#include "metrics/exposition.h"

#include "base/log_output.h"

#include <stddef.h>

/* What is known of one outbox, or of one of its destinations. */
struct subject {
    char *label;          /* such as outbox="name"; it may be empty */
    const void *counters; /* struct counters, or struct destination_counters */
    json_t *figures;      /* NULL if the table could not be read */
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
#define COUNTED_THERE(member) offsetof(struct destination_counters, member)

struct counted {
    const char *name;
    const char *type;
    size_t offset;
    double per_unit; /* of a histogram */
    const char *help;
};

static const struct counted outbox_counted[] = {
    {"outbox_published_events_total", "counter", COUNTED(published), 0, "Events that were acknowledged."},
    {"outbox_dropped_events_total", "counter", COUNTED(dropped), 0,
     "Events that a route dropped. They count as acknowledged too."},
    {"outbox_retried_events_total", "counter", COUNTED(retried), 0,
     "Attempts that failed, with another to come."},
    {"outbox_failed_events_total", "counter", COUNTED(failed), 0,
     "Events that used their last attempt, and wait for an operator."},
    {"outbox_purged_events_total", "counter", COUNTED(purged), 0, "Rows deleted after their retention."},
    {"outbox_lost_leases_total", "counter", COUNTED(leases_lost), 0,
     "Leases that ended without being handed back."},
    {"outbox_owned_partitions", "gauge", COUNTED(partitions_owned), 0,
     "Partitions that this instance works."},
    {"outbox_publish_latency_seconds", "histogram", COUNTED(latency_ms), 1000,
     "Time from when an event was due until its acknowledgement."},
    {"outbox_batch_events", "histogram", COUNTED(batch_rows), 1, "Events in each leased batch."},
    {.name = NULL},
};

static const struct counted destination_counted[] = {
    {"outbox_destination_published_events_total", "counter", COUNTED_THERE(published), 0,
     "Events that the destination acknowledged."},
    {"outbox_destination_failed_attempts_total", "counter", COUNTED_THERE(failed_attempts), 0,
     "Attempts that failed there, last ones too."},
    {"outbox_destination_failures_total", "counter", COUNTED_THERE(failures), 0,
     "Events that used their last attempt there."},
    {"outbox_destination_dead_lettered_events_total", "counter", COUNTED_THERE(dead_lettered), 0,
     "Events for it that a dead-letter topic acknowledged instead."},
    {"outbox_destination_publish_latency_seconds", "histogram", COUNTED_THERE(latency_ms), 1000,
     "Time from when an event was due until the destination acknowledged it."},
    {.name = NULL},
};

struct gauge {
    const char *name;
    const char *member; /* of the figures: a list reads as its length, true as 1, and null as 0 */
    const char *help;
};

static const struct gauge table_gauges[] = {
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
    {.name = NULL},
};

static const struct gauge destination_gauges[] = {
    {"outbox_destination_backlog_events", "backlog",
     "Due events that the destination is still to get, held ones too."},
    {"outbox_destination_oldest_due_age_seconds", "oldest_age_seconds",
     "How long the oldest of those has waited; 0 if there is none."},
    {"outbox_destination_failed_events", "failed",
     "Events that have failed there, and wait for an operator."},
    {"outbox_destination_paused", "paused", "1 if a pause stops the destination, else 0."},
    {.name = NULL},
};

static double number_of(const json_t *figures, const char *member)
{
    const json_t *value = json_object_get(figures, member);

    return json_number_value(value) + (double)json_array_size(value) + json_is_true(value);
}

static const struct subject *subject_at(const GArray *subjects, guint index)
{
    return &g_array_index(subjects, struct subject, index);
}

static void write_counted(GString *out, const struct counted *metrics, const GArray *subjects)
{
    for (const struct counted *metric = metrics; metric->name; metric++) {
        write_head(out, metric->name, metric->type, metric->help);
        for (guint i = 0; i < subjects->len; i++) {
            const struct subject *subject = subject_at(subjects, i);
            const void *value = (const char *)subject->counters + metric->offset;

            if (metric->per_unit > 0)
                write_histogram(out, metric->name, subject->label, value, metric->per_unit);
            else
                write_sample(out, metric->name, "", subject->label, (double)*(const _Atomic uint64_t *)value);
        }
    }
}

static void write_gauges(GString *out, const struct gauge *gauges, const GArray *subjects)
{
    for (const struct gauge *gauge = gauges; gauge->name; gauge++) {
        write_head(out, gauge->name, "gauge", gauge->help);
        for (guint i = 0; i < subjects->len; i++) {
            const struct subject *subject = subject_at(subjects, i);

            if (subject->figures)
                write_sample(out, gauge->name, "", subject->label,
                             number_of(subject->figures, gauge->member));
        }
    }
}

static void write_process(GString *out, const struct ledger *ledger)
{
    write_head(out, "outbox_build_info", "gauge", "Always 1; the label gives the version.");
    write_sample(out, "outbox_build_info", "", "version=\"" OUTBOX_VERSION "\"", 1);
    write_single(out, "outbox_dropped_log_lines_total", "counter", (double)log_output_dropped(),
                 "Lines of the log that stderr did not take.");
    write_single(out, "outbox_reloads_total", "counter", (double)ledger->reloads,
                 "Times that new settings were put to work.");
    write_single(out, "outbox_reload_refused", "gauge", ledger->is_reload_refused,
                 "1 while new settings are refused, and the old ones are at work.");
    write_single(out, "outbox_exported_spans_total", "counter", (double)ledger->exported_spans,
                 "Spans that the collector took.");
    write_single(out, "outbox_dropped_spans_total", "counter", (double)ledger->dropped_spans,
                 "Spans that found the queue full, or that the collector did not take.");
}

static void write_outboxes(GString *out, const GArray *outboxes)
{
    write_head(out, "outbox_ready", "gauge", "1 if the outbox passes /readyz, else 0.");
    for (guint i = 0; i < outboxes->len; i++)
        write_sample(out, "outbox_ready", "", subject_at(outboxes, i)->label,
                     subject_at(outboxes, i)->is_ready);
    write_counted(out, outbox_counted, outboxes);
    write_head(out, "outbox_table_up", "gauge",
               "1 if this scrape could read the table; at 0 the other outbox_table_ metrics are absent.");
    for (guint i = 0; i < outboxes->len; i++)
        write_sample(out, "outbox_table_up", "", subject_at(outboxes, i)->label,
                     subject_at(outboxes, i)->figures != NULL);
    write_gauges(out, table_gauges, outboxes);
}

static char *add_label(const char *labels, const char *name, const char *text)
{
    g_autoptr(GString) value = g_string_new(text);

    g_string_replace(value, "\\", "\\\\", 0);
    g_string_replace(value, "\"", "\\\"", 0);
    g_string_replace(value, "\n", "\\n", 0);
    return g_strdup_printf("%s%s%s=\"%s\"", labels, *labels ? "," : "", name, value->str);
}

static void subject_clear(void *pointer)
{
    struct subject *subject = pointer;

    g_free(subject->label);
    json_decref(subject->figures);
}

static GArray *subjects_new(void)
{
    GArray *subjects = g_array_new(FALSE, FALSE, sizeof(struct subject));

    g_array_set_clear_func(subjects, subject_clear);
    return subjects;
}

/* Destinations that share a label add up their events; of their ages and pauses, the greatest counts. */
static void add_figures(json_t *sum, const json_t *figures)
{
    for (const struct gauge *gauge = destination_gauges; gauge->name; gauge++) {
        double before = number_of(sum, gauge->member);
        double value = number_of(figures, gauge->member);

        json_object_set_new(
            sum, gauge->member,
            json_real(g_str_has_suffix(gauge->name, "_events") ? before + value : MAX(before, value)));
    }
}

/* The table's figures for an outbox's destinations, by their label. */
static json_t *figures_by_label(struct ledger *ledger, struct counters *counters, const json_t *figures)
{
    const json_t *destinations = json_object_get(figures, "destinations");
    json_t *by_label = json_object();

    for (size_t i = 0; i < json_array_size(destinations); i++) {
        const json_t *destination = json_array_get(destinations, i);
        const char *name = json_string_value(json_object_get(destination, "destination"));
        bool is_valid = json_is_true(json_object_get(destination, "valid_name"));
        const char *label = ledger_destination(ledger, counters, is_valid ? name : NULL)->name;

        if (!json_object_get(by_label, label))
            json_object_set_new(by_label, label, json_object());
        add_figures(json_object_get(by_label, label), destination);
    }
    return by_label;
}

static void add_destinations(GArray *subjects, struct ledger *ledger, struct counters *counters,
                             const struct subject *outbox)
{
    json_auto_t *by_label = figures_by_label(ledger, counters, outbox->figures);
    g_autoptr(GPtrArray) destinations = ledger_list_destinations(ledger, counters);

    for (guint i = 0; i < destinations->len; i++) {
        const struct destination_counters *destination = destinations->pdata[i];
        struct subject subject = {.label = add_label(outbox->label, "destination", destination->name),
                                  .counters = destination};

        /* The figures leave out a destination that has nothing to tell but the pause of everything. */
        if (outbox->figures)
            subject.figures =
                json_incref(json_object_get(by_label, destination->name))
                    ?: json_pack("{s:O?}", "paused", json_object_get(outbox->figures, "paused"));
        g_array_append_val(subjects, subject);
    }
}

/* The reference in docs/monitoring.md is generated from what this prints. */
char *metrics_render(struct ledger *ledger, const json_t *figures, GHashTable *ready, bool has_labels)
{
    GString *out = g_string_new(NULL);
    g_autoptr(GArray) outboxes = subjects_new();
    g_autoptr(GArray) destinations = subjects_new();

    for (size_t i = 0; i < json_array_size(figures); i++) {
        json_t *report = json_array_get(figures, i);
        const char *name = json_string_value(json_object_get(report, "outbox"));
        struct counters *counters = ledger_counters(ledger, name);
        const struct subject outbox = {has_labels ? add_label("", "outbox", name) : g_strdup(""), counters,
                                       json_object_get(report, "failure") ? NULL : json_incref(report),
                                       !ready || g_hash_table_contains(ready, name)};

        g_array_append_val(outboxes, outbox);
        add_destinations(destinations, ledger, counters, &outbox);
    }
    write_process(out, ledger);
    write_outboxes(out, outboxes);
    write_counted(out, destination_counted, destinations);
    write_gauges(out, destination_gauges, destinations);
    return g_string_free(out, FALSE);
}
