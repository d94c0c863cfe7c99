#include "cli/operator.h"
#include "cli/output.h"
#include "ops/inspect/events.h"
#include "ops/inspect/inbox.h"
#include "ops/members.h"

#include <errno.h>
#include <stdio.h>

enum {
    DEFAULT_LIMIT = 50
};

static void print_end(const json_t *result, const json_t *rows)
{
    fflush(stdout);
    if (member_bool(result, "more"))
        fprintf(stderr, "There are more; for the next page, add --after %s\n", member_text(result, "next"));
    else if (json_array_size(rows) == 0)
        fputs("Nothing matches.\n", stderr);
}

/* The status to show of a delivery. */
static json_t *status_of(const json_t *event, const json_t *delivery)
{
    return json_string(member_is_set(delivery, "held_by") ? "held"
                       : member_bool(event, "delayed")    ? "delayed"
                                                          : member_text(delivery, "status"));
}

static void print_events(json_t *result)
{
    static const struct output_column columns[] = {
        {"id", "ID", CELL_TEXT, 0},         {"created_at", "CREATED", CELL_TIME, 0},
        {"status", "STATUS", CELL_TEXT, 0}, {"event_type", "TYPE", CELL_TEXT, 40},
        {"key", "KEY", CELL_TEXT, 40},      {"destination", "DESTINATION", CELL_TEXT, 40},
        {"error", "ERROR", CELL_TEXT, 100}, {0},
    };
    json_auto_t *lines = json_array();
    size_t i, j;
    json_t *event, *delivery;

    /* A line for each delivery. */
    json_array_foreach(json_object_get(result, "events"), i, event)
    {
        json_array_foreach(json_object_get(event, "deliveries"), j, delivery)
        {
            json_object_set_new(delivery, "status", status_of(event, delivery));
            json_object_update_missing(delivery, event);
            json_object_del(delivery, "deliveries");
            json_array_append(lines, delivery);
        }
    }
    output_table(lines, columns);
    print_end(result, lines);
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
        {"note", "NOTE", CELL_TEXT, 0},
        {0},
    };
    const json_t *messages = json_object_get(result, "messages");

    for (size_t i = 0; i < json_array_size(messages); i++) {
        json_t *message = json_array_get(messages, i);
        const json_t *accepted = json_object_get(message, "accepted");

        if (json_is_object(accepted))
            json_object_set_new(
                message, "note",
                json_sprintf("other content was accepted at %s; --json shows what is kept of both",
                             member_text(accepted, "received_at")));
    }
    output_table(messages, columns);
    print_end(result, messages);
}

static bool show_inbox(const struct invocation *invocation, json_t *result, struct error *err)
{
    return (!result || ops_inbox_require(result, err)) && command_show(invocation, result, print_messages);
}

/* Its memory does not grow with the list. */
static bool export(const struct invocation *invocation, const struct filter *filter, struct error *err)
{
    g_autofree char *cursor = g_strdup(flag_text(invocation, "after"));

    if (invocation->json || flag_is_given(invocation, "limit"))
        return error_set(err, ERROR_USAGE,
                         "--export writes all matches as JSON lines, so it takes neither --json nor --limit");
    do {
        g_autofree char *lines = ops_export(invocation->db, invocation->settings, filter,
                                            flag_is_given(invocation, "inbox"), &cursor, err);

        if (!lines)
            return cursor && err->kind != ERROR_USAGE &&
                   error_hint(err, "to go on from here, add --after %s", cursor);
        if (fputs(lines, stdout) == EOF || fflush(stdout) != 0)
            return error_set(err, ERROR_FAILED, "cannot write the export: %s", g_strerror(errno));
    } while (cursor);
    return true;
}

static bool run(const struct invocation *invocation, struct error *err)
{
    struct filter filter = operator_filter(invocation);
    int limit = (int)flag_number(invocation, "limit", DEFAULT_LIMIT);
    bool inbox = flag_is_given(invocation, "inbox");

    filter.consumer = flag_text(invocation, "consumer");
    db_set_timeout(invocation->db, (int)flag_number(invocation, "timeout", OPERATOR_QUICK_MS));
    if (flag_is_given(invocation, "export"))
        return export(invocation, &filter, err);
    json_auto_t *result = (inbox ? ops_inbox_list : ops_list)(invocation->db, invocation->settings, &filter,
                                                              flag_text(invocation, "after"), limit, err);
    return inbox ? show_inbox(invocation, result, err) : command_show(invocation, result, print_events);
}

static bool is_empty(const json_t *result)
{
    return json_array_size(json_object_get(result, "events") ?: json_object_get(result, "messages")) == 0 &&
           !member_bool(result, "more");
}

static const struct flag flags[] = {
    {.name = "inbox",
     .help = "List what a consumer's inbox has received instead. The statuses are then accepted, conflict "
             "and recorded."},
    {"consumer", FLAG_TEXT, "NAME", .help = "With --inbox: only this consumer's messages."},
    {"after", FLAG_TEXT, "CURSOR", .help = "The next page: what the page before gave as `next`."},
    {.name = "export", .help = "Write all matches, one JSON object a line."},
    {"limit", FLAG_NUMBER, "N", .letter = 'n', .min = 1, .max = 100000,
     .help = "The most events to show of an outbox; 50 by default."},
    {"timeout", FLAG_DURATION, "DURATION", .min = 1, .max = 3600000,
     .help = "How long a search may take; 30s by default."},
    {0},
};

const struct command command_list = {
    .name = "list",
    .summary = "Find events.",
    .description = "Events come newest first; by --status processed alone, the last queued first; and by any "
                   "other status, oldest first. Ids, "
                   "statuses and times are quick; other filters alone may read the whole table.",
    .example = "outbox list --status failed\noutbox list --key order-42 --since 2h\noutbox list --since 1d "
               "--export >events.jsonl",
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
