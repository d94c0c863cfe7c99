#include "ops/inspect/status.h"
#include "cli/each.h"
#include "cli/operator.h"
#include "cli/output.h"
#include "ops/members.h"

#include <stdio.h>

enum {
    SHOWN_DESTINATIONS = 20
};

static const struct output_column hold_columns[] = {
    {"id", "FAILED EVENT", CELL_TEXT, 0},
    {"destination", "DESTINATION", CELL_TEXT, 40},
    {"key", "KEY", CELL_TEXT, 30},
    {"events", "HELD", CELL_NUMBER, 0},
    {"since", "FOR", CELL_AGE, 0},
    {"cause", "CAUSE", CELL_TEXT, 200},
    {0},
};

static const struct output_column destination_columns[] = {
    {"destination", "DESTINATION", CELL_TEXT, 40},
    {"backlog", "BACKLOG", CELL_NUMBER, 0},
    {"oldest", "OLDEST", CELL_TEXT, 0},
    {"held", "HELD", CELL_NUMBER, 0},
    {"failed", "FAILED", CELL_NUMBER, 0},
    {"rate", "EVENTS/S", CELL_NUMBER, 0},
    {"state", "STATE", CELL_TEXT, 0},
    {"last_error", "LAST ERROR", CELL_TEXT, 200},
    {0},
};

static const struct output_column instance_columns[] = {
    {"name", "NAME", CELL_TEXT, 0},
    {"version", "VERSION", CELL_TEXT, 0},
    {"started_at", "UP", CELL_AGE, 0},
    {"delivery", "DELIVERY", CELL_TEXT, 0},
    {"rate", "EVENTS/S", CELL_NUMBER, 0},
    {"published", "PUBLISHED", CELL_NUMBER, 0},
    {"partitions", "PARTITIONS", CELL_RANGES, 0},
    {"trouble", "TROUBLE", CELL_TEXT, 0},
    {0},
};

static const struct output_column transaction_columns[] = {
    {"pid", "PID", CELL_NUMBER, 0},
    {"user", "USER", CELL_TEXT, 0},
    {"application", "APPLICATION", CELL_TEXT, 0},
    {"age_seconds", "SECONDS", CELL_NUMBER, 0},
    {0},
};

static void print_count(const json_t *status, const char *label, const char *member, const char *remark)
{
    int64_t count = member_int(status, member);

    output_line("%-9s%s%" G_GINT64_FORMAT "%s", label,
                count && member_bool(status, "estimated") ? "about " : "", count, count ? remark : "");
}

static void print_totals(const json_t *status)
{
    g_autofree char *age = output_duration(member_number(status, "oldest_age_seconds"));
    g_autofree char *oldest = g_strconcat(", the oldest due for ", age, NULL);
    int64_t streams = member_int(status, "held_streams");
    g_autofree char *held = g_strdup_printf(" of the backlog, in %" G_GINT64_FORMAT " stream%s", streams,
                                            streams == 1 ? "" : "s");

    output_line("Table    %s", member_text(status, "table"));
    print_count(status, "Backlog", "backlog", oldest);
    print_count(status, "Held", "held", held);
    print_count(status, "Delayed", "delayed", ", not yet due");
    print_count(status, "Failed", "failed", "; `outbox list --status failed` shows them");
    output_line("Rate     %.0f events/s", member_number(status, "rate"));
}

static void print_cause(const json_t *cause)
{
    static const char *const details[][2] = {{"why", "why"}, {"remedy", "hint"}, {"command", "run"}};
    g_autoptr(GDateTime) since = g_date_time_new_from_iso8601(member_text_or(cause, "since", ""), NULL);
    g_autofree char *time = since ? g_date_time_format(since, ", since %F %T UTC") : NULL;

    putchar('\n');
    output_line("%-9s%s%s", member_is(cause, "severity", "warning") ? "Warning" : "Problem",
                member_text(cause, "what"), time ?: "");
    for (size_t i = 0; i < G_N_ELEMENTS(details); i++)
        if (member_is_set(cause, details[i][0]))
            output_line("%-9s%s: %s", "", details[i][1], member_text(cause, details[i][0]));
}

static void spell_oldest(json_t *figures)
{
    g_autofree char *age = output_duration(member_number(figures, "oldest_age_seconds"));

    json_object_set_new(figures, "oldest", json_pack("s?", member_int(figures, "backlog") ? age : NULL));
}

static void print_destinations(const json_t *status)
{
    const json_t *destinations = json_object_get(status, "destinations");
    json_auto_t *shown = json_array();

    for (size_t i = 0; i < MIN(json_array_size(destinations), SHOWN_DESTINATIONS); i++) {
        json_t *each = json_array_get(destinations, i);
        const char *state = member_bool(each, "paused")        ? "paused"
                            : member_is_set(each, "waits_for") ? "waiting"
                                                               : NULL;

        spell_oldest(each);
        json_object_set_new(each, "state", json_pack("s?", state));
        json_array_append(shown, each);
    }
    output_section(json_array_size(destinations) > SHOWN_DESTINATIONS
                       ? "The worst destinations; --json has more:"
                       : "Destinations:",
                   shown, destination_columns);
}

static void print_status(json_t *status)
{
    const json_t *transactions = json_object_get(status, "open_transactions");
    size_t i;
    json_t *each;

    print_totals(status);
    json_array_foreach(json_object_get(status, "causes"), i, each) print_cause(each);
    print_destinations(status);
    operator_print_pauses(status);
    output_section(member_int(status, "held_streams") >
                           (int64_t)json_array_size(json_object_get(status, "holds"))
                       ? "The oldest held streams, until `outbox retry ID` or `outbox cancel ID`:"
                       : "Held streams, until `outbox retry ID` or `outbox cancel ID`:",
                   json_object_get(status, "holds"), hold_columns);
    json_array_foreach(transactions, i, each)
    {
        if (!member_is_set(each, "pid"))
            json_object_set_new(each, "application", json_string("(prepared; see pg_prepared_xacts)"));
    }
    output_section("Open transactions that inserted an event, which goes when they commit:", transactions,
                   transaction_columns);
    output_section("Instances:", json_object_get(status, "instances"), instance_columns);
}

/* The worst cause, or NULL. */
static json_t *note_on(const json_t *status)
{
    const json_t *cause = json_array_get(json_object_get(status, "causes"), 0);

    if (member_is_set(cause, "why"))
        return json_sprintf("%s; %s", member_text(cause, "what"), member_text(cause, "why"));
    return json_pack("s?",
                     member_text_or(cause, "what", member_text(json_object_get(status, "failure"), "error")));
}

static void print_all(json_t *reports)
{
    static const struct output_column columns[] = {
        {"outbox", "OUTBOX", CELL_TEXT, 0},
        {"backlog", "BACKLOG", CELL_NUMBER, 0},
        {"oldest", "OLDEST", CELL_TEXT, 0},
        {"held", "HELD", CELL_NUMBER, 0},
        {"delayed", "DELAYED", CELL_NUMBER, 0},
        {"failed", "FAILED", CELL_NUMBER, 0},
        {"rate", "EVENTS/S", CELL_NUMBER, 0},
        {"note", "NOTE", CELL_TEXT, 200},
        {0},
    };
    size_t i;
    json_t *report;

    json_array_foreach(reports, i, report)
    {
        json_object_set_new(report, "note", note_on(report));
        spell_oldest(report);
    }
    output_table(reports, columns);
    putchar('\n');
    output_line("`outbox status --outbox NAME` tells more.");
}

static void print_with_time(json_t *status)
{
    output_line("Time     %s", member_text(status, "time"));
    print_status(status);
}

static bool run(const struct invocation *invocation, struct error *err)
{
    json_auto_t *status = ops_status(invocation->db, invocation->settings, err);

    return command_show(invocation, status,
                        flag_is_given(invocation, "watch") ? print_with_time : print_status);
}

/* It outlasts an outage, but not a first look that fails altogether. With --json it prints one object a line.
 */
static bool run_all(const struct invocation *invocation, struct error *err)
{
    if (!flag_is_given(invocation, "watch"))
        return each_outbox(invocation, err);
    struct each *each = each_new(invocation);
    struct trouble trouble = {0};
    bool goes_on = each_run(each, true, err) || (invocation->settings->is_named && err->kind != ERROR_USAGE);

    while (goes_on && fflush(stdout) == 0) {
        g_usleep(G_USEC_PER_SEC);
        if (each_run(each, true, err))
            trouble_clear(&trouble, "reading the status");
        else
            trouble_report(&trouble, "reading the status", err);
    }
    each_free(each);
    return goes_on;
}

const struct command command_status = {
    .name = "status",
    .summary = "Show what is waiting, and why.",
    .description = "It shows what is stuck, with the cause and the remedy, the worst first; then each "
                   "destination, the held streams and the instances. "
                   "Large counts are estimated, so it is as quick on any table. It exits 0 whenever it could "
                   "read them. Of several outboxes it shows one line each.",
    .example = "outbox status\noutbox status --watch",
    .flags =
        (const struct flag[]){{.name = "watch", .letter = 'w', .help = "Show it again every second."}, {0}},
    .has_json = true,
    .uses = USES_DATABASE,
    .statement_ms = OPERATOR_QUICK_MS,
    .run = run,
    .scope = SCOPE_ALL,
    .run_all = run_all,
    .print_all = print_all,
};
