#include "ops/inspect/causes.h"

#include "ops/members.h"

enum {
    MOST_OF_A_KIND = 20
};

struct cause {
    const char *kind;
    bool is_problem;
    const char *since;
    const char *why;
    const char *remedy;
    const char *command; /* without "outbox", --outbox and --destination */
    bool names_destination;
    const char *destination;
    int64_t events;
};

struct study {
    const json_t *status;
    const struct settings *settings;
    json_t *problems;
    json_t *warnings;
    json_t *counts; /* by kind */
};

static void append_flag(GString *line, const char *flag, const char *value)
{
    bool is_plain = g_regex_match_simple("^\\w[-\\w./]*\\z", value, 0, 0);
    g_autofree char *word = is_plain ? g_strdup(value) : g_shell_quote(value);

    g_string_append_printf(line, " --%s %s", flag, word);
}

static char *spell_command(const struct study *study, const struct cause *cause)
{
    if (!cause->command)
        return NULL;
    GString *line = g_string_append(g_string_new("outbox "), cause->command);

    if (cause->names_destination && cause->destination)
        append_flag(line, "destination", cause->destination);
    if (study->settings->is_named && strcmp(cause->command, "run") != 0)
        append_flag(line, "outbox", study->settings->name);
    return g_string_free(line, FALSE);
}

G_GNUC_PRINTF(3, 4)
static void add(const struct study *study, struct cause cause, const char *format, ...)
{
    va_list arguments;

    member_add(study->counts, cause.kind, 1);
    if (member_int(study->counts, cause.kind) > MOST_OF_A_KIND)
        return;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autofree char *command = spell_command(study, &cause);

    json_array_append_new(cause.is_problem ? study->problems : study->warnings,
                          json_pack("{s:s, s:s, s:s, s:s?, s:s?, s:s?, s:s?, s:s?, s:o?}", "kind", cause.kind,
                                    "severity", cause.is_problem ? "problem" : "warning", "what", what,
                                    "since", cause.since, "why", cause.why, "remedy", cause.remedy, "command",
                                    command, "destination", cause.destination, "events",
                                    cause.events ? json_integer(cause.events) : NULL));
}

/* "1 event", "about 5 events". */
static char *spell_events(const struct study *study, int64_t count)
{
    return g_strdup_printf("%s%" G_GINT64_FORMAT " event%s",
                           count > 1 && member_bool(study->status, "estimated") ? "about " : "", count,
                           count == 1 ? "" : "s");
}

/* That many seconds before the status, or NULL if there is no such member. */
static char *time_before(const struct study *study, const json_t *object, const char *seconds)
{
    g_autoptr(GDateTime) now = g_date_time_new_from_iso8601(member_text(study->status, "time"), NULL);
    g_autoptr(GDateTime) then = now && member_is_set(object, seconds)
                                    ? g_date_time_add_seconds(now, -member_number(object, seconds))
                                    : NULL;

    return then ? g_date_time_format_iso8601(then) : NULL;
}

static bool is_late(const struct study *study, const json_t *figures)
{
    return member_number(figures, "oldest_age_seconds") * 1000 > (double)study->settings->alarm.max_age_ms;
}

static bool has_instance(const struct study *study)
{
    return json_array_size(json_object_get(study->status, "instances")) > 0;
}

static void judge_condition(const struct study *study, const json_t *finding)
{
    add(study,
        (struct cause){.kind = "condition",
                       .is_problem = member_is(finding, "result", "problem"),
                       .remedy = member_text(finding, "hint")},
        "%s", member_text(finding, "message"));
}

static void judge_ownership(const struct study *study, const json_t *status)
{
    g_autofree char *since = time_before(study, status, "oldest_age_seconds");

    if (!has_instance(study))
        add(study,
            (struct cause){.kind = "no_instance",
                           .is_problem = true,
                           .since = since,
                           .remedy = "start one; events wait in the table until then",
                           .command = "run",
                           .events = member_int(status, "backlog")},
            "No instance is publishing");
    else if (member_int(status, "unowned_partitions"))
        add(study,
            (struct cause){.kind = "unowned",
                           .remedy = "this passes within seconds while instances start or stop; "
                                     "if it stays, read their logs"},
            "%" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " partitions have no owner",
            member_int(status, "unowned_partitions"), member_int(status, "partitions"));
}

static void judge_instance(const struct study *study, const json_t *instance)
{
    g_autofree char *since = time_before(study, study->status, "oldest_age_seconds");

    if (member_is_set(instance, "trouble"))
        add(study,
            (struct cause){.kind = "instance",
                           .is_problem = true,
                           .since = since,
                           .why = member_text(instance, "trouble"),
                           .remedy =
                               "it goes on by itself once that is mended; test its settings where it runs",
                           .command = "check"},
            "Instance %s is in trouble", member_text(instance, "name"));
}

static void judge_failures(const struct study *study, const json_t *destination)
{
    int64_t failed = member_int(destination, "failed");
    g_autofree char *events = spell_events(study, failed);
    g_autofree char *held = spell_events(study, member_int(destination, "held"));
    bool holds = member_int(destination, "held") > 0;

    if (failed)
        add(study,
            (struct cause){
                .kind = "failed",
                .is_problem = true,
                .since = member_text(destination, "failed_since"),
                .why = member_text(destination, "failure"),
                .remedy =
                    "mend the cause and retry, or give them up with `cancel --status failed` in its place",
                .command = "retry",
                .names_destination = true,
                .destination = member_text(destination, "destination"),
                .events = failed},
            "Failed for %s: %s%s%s", member_text(destination, "destination"), events,
            holds ? ", holding back " : "", holds ? held : "");
}

static const json_t *find_destination(const struct study *study, const char *name)
{
    const json_t *destinations = json_object_get(study->status, "destinations");

    for (size_t i = 0; i < json_array_size(destinations); i++)
        if (member_is(json_array_get(destinations, i), "destination", name))
            return json_array_get(destinations, i);
    return NULL;
}

static void judge_pause(const struct study *study, const json_t *pause)
{
    const char *name = member_text(pause, "destination");
    const json_t *figures = name ? find_destination(study, name) : study->status;
    g_autofree char *events = spell_events(study, member_int(figures, "backlog"));
    g_autofree char *why =
        g_strconcat("paused by ", member_text_or(pause, "by", "someone"),
                    member_is_set(pause, "reason") ? ": " : "", member_text(pause, "reason"), NULL);

    add(study,
        (struct cause){.kind = "paused",
                       .is_problem = is_late(study, figures),
                       .since = member_text(pause, "since"),
                       .why = why,
                       .remedy = name ? "resume it when the reason has passed"
                                      : "resume when the reason has passed; that ends every other pause too",
                       .command = "resume",
                       .names_destination = true,
                       .destination = name,
                       .events = member_int(figures, "backlog")},
        "Publishing%s%s is paused, with %s waiting", name ? " to " : "", name ?: "", events);
}

static void judge_backlog(const struct study *study, const json_t *destination)
{
    const char *name = member_text(destination, "destination");
    int64_t count = member_int(destination, "backlog") - member_int(destination, "held");
    g_autofree char *events = spell_events(study, count);
    g_autofree char *due_since = time_before(study, destination, "oldest_age_seconds");

    if (count <= 0 || member_bool(destination, "paused"))
        return;
    if (member_is_set(destination, "waits_for"))
        add(study,
            (struct cause){.kind = "waiting",
                           .is_problem = is_late(study, destination),
                           .since = member_text(destination, "waiting_since"),
                           .why = member_text(destination, "waits_for"),
                           .remedy = "mend that; events are tried again by themselves",
                           .command = "check",
                           .destination = name,
                           .events = count},
            "Waiting for %s: %s", name, events);
    else if (is_late(study, destination) && has_instance(study) && !member_int(destination, "held"))
        add(study,
            (struct cause){.kind = "late",
                           .is_problem = true,
                           .since = due_since,
                           .why = "the oldest has been due for longer than alarm.max_age",
                           .remedy = "if the backlog falls, wait; if not, add workers or instances, or speed "
                                     "up the destination",
                           .command = "status --watch",
                           .destination = name,
                           .events = count},
            "Late for %s: %s", name, events);
}

static void judge_transaction(const struct study *study, const json_t *transaction)
{
    g_autofree char *since = time_before(study, transaction, "age_seconds");
    g_autofree char *why = g_strdup_printf("the session with pid %" G_GINT64_FORMAT " has not committed",
                                           member_int(transaction, "pid"));

    add(study,
        (struct cause){.kind = "open_transaction",
                       .since = since,
                       .why =
                           member_is_set(transaction, "pid") ? why : "it is prepared; see pg_prepared_xacts",
                       .remedy = "have it commit or roll back; no other event waits for it"},
        "An event is in a transaction that is still open");
}

/* Problems come before warnings, and among each, what stops the most comes first. */
json_t *causes_find(const json_t *status, const struct settings *settings)
{
    static const struct {
        const char *list; /* NULL for the status itself */
        void (*judge)(const struct study *study, const json_t *item);
    } steps[] = {
        {"findings", judge_condition},
        {NULL, judge_ownership},
        {"instances", judge_instance},
        {"destinations", judge_failures},
        {"pauses", judge_pause},
        {"destinations", judge_backlog},
        {"open_transactions", judge_transaction},
    };
    json_auto_t *warnings = json_array();
    json_auto_t *counts = json_object();
    const struct study study = {status, settings, json_array(), warnings, counts};

    for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
        const json_t *items = steps[i].list ? json_object_get(status, steps[i].list) : NULL;

        if (!steps[i].list)
            steps[i].judge(&study, status);
        for (size_t j = 0; j < json_array_size(items); j++)
            steps[i].judge(&study, json_array_get(items, j));
    }
    json_array_extend(study.problems, warnings);
    return study.problems;
}
