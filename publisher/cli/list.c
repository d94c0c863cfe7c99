#include "cli/operator.h"
#include "cli/output.h"
#include "ops/inspect/events.h"
#include "ops/inspect/inbox.h"
#include "ops/members.h"

#include <stdio.h>

enum {
    DEFAULT_LIMIT = 50
};

static void print_end(const json_t *result, const json_t *rows)
{
    fflush(stdout);
    if (json_array_size(rows) == 0)
        fputs("Nothing matches.\n", stderr);
    else if (member_bool(result, "more"))
        fputs("There are more: raise --limit, or narrow the filters.\n", stderr);
}

static void print_events(json_t *result)
{
    static const struct output_column columns[] = {
        {"id", "ID", CELL_TEXT, 0},         {"created_at", "CREATED", CELL_TIME, 0},
        {"status", "STATUS", CELL_TEXT, 0}, {"event_type", "TYPE", CELL_TEXT, 40},
        {"key", "KEY", CELL_TEXT, 40},      {"destination", "DESTINATION", CELL_TEXT, 40},
        {"error", "ERROR", CELL_TEXT, 100}, {0},
    };
    json_t *events = json_object_get(result, "events");
    size_t i;
    json_t *event;

    json_array_foreach(events, i, event)
    {
        if (member_bool(event, "held"))
            json_object_set_new(event, "status", json_string("held"));
    }
    output_table(events, columns);
    print_end(result, events);
}

static void print_messages(json_t *result)
{
    static const struct output_column columns[] = {
        {"received_at", "RECEIVED", CELL_TIME, 0},
        {"status", "STATUS", CELL_TEXT, 0},
        {"consumer", "CONSUMER", CELL_TEXT, 40},
        {"source", "SOURCE", CELL_TEXT, 40},
        {"id", "ID", CELL_TEXT, 0},
        {"event_type", "TYPE", CELL_TEXT, 40},
        {"correlation_id", "CORRELATION", CELL_TEXT, 40},
        {0},
    };
    const json_t *messages = json_object_get(result, "messages");

    output_table(messages, columns);
    print_end(result, messages);
}

static bool show_inbox(const struct invocation *invocation, json_t *result, struct error *err)
{
    if (result && !member_bool(result, "installed")) {
        error_set(err, ERROR_FAILED, "this database has no inbox");
        return error_hint(err,
                          "point database.url at the consumer's database, or run `outbox migrate --inbox`");
    }
    return command_show(invocation, result, print_messages);
}

static bool run(const struct invocation *invocation, struct error *err)
{
    struct filter filter = operator_filter(invocation);
    int limit = (int)flag_number(invocation, "limit", DEFAULT_LIMIT);
    bool inbox = flag_is_given(invocation, "inbox");

    db_set_timeout(invocation->db, (int)flag_number(invocation, "timeout", OPERATOR_QUICK_MS));
    json_auto_t *result = inbox ? ops_inbox_list(invocation->db, &filter, NULL, limit, err)
                                : ops_list(invocation->db, invocation->settings, &filter, NULL, limit, err);
    return inbox ? show_inbox(invocation, result, err) : command_show(invocation, result, print_events);
}

static bool is_empty(const json_t *result)
{
    return json_array_size(json_object_get(result, "events") ?: json_object_get(result, "messages")) == 0;
}

static const struct flag flags[] = {
    {.name = "inbox",
     .help = "List what a consumer's inbox has received instead. The statuses are then accepted, conflict "
             "and recorded."},
    {"limit", FLAG_NUMBER, "N", .letter = 'n', .min = 1, .max = 100000,
     .help = "The most events to show of an outbox; 50 by default."},
    {"timeout", FLAG_DURATION, "DURATION", .min = 1, .max = 3600000,
     .help = "How long a search may take; 30s by default."},
    {0},
};

const struct command command_list = {
    .name = "list",
    .summary = "Find events.",
    .description = "Events come newest first, but by any status other than processed, oldest first. Ids, "
                   "statuses and times are quick; other filters alone may read the whole table.",
    .example = "outbox list --status failed\noutbox list --key order-42 --since 2h",
    .arguments = "[ID...]",
    .max_arguments = SIZE_MAX,
    .flags = flags,
    .shared_flags = filter_flags,
    .has_json = true,
    .uses = USES_DATABASE,
    .statement_ms = OPERATOR_QUICK_MS,
    .run = run,
    .scope = SCOPE_ALL,
    .is_empty = is_empty,
};
