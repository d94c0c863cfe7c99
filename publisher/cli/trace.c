#include "ops/inspect/trace.h"

#include "cli/operator.h"
#include "cli/output.h"
#include "ops/inspect/events.h"
#include "ops/members.h"

static void print_event(const json_t *event)
{
    static const char *const fields[][2] = {
        {"status", "Status"},
        {"event_type", "Type"},
        {"key", "Key"},
        {"destination", "Destination"},
        {"correlation_id", "Correlation id"},
        {"created_at", "Created"},
        {"deliver_at", "Not before"},
        {"processed_at", "Finished"},
        {"locked_by", "Leased by"},
        {"held_by", "Held by"},
        {"waits_for", "Waits for"},
        {"retry_at", "Next try"},
        {"error", "Last error"},
        {"headers", "Headers"},
        {"payload_encoding", "Payload as"},
        {"payload", "Payload"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        if (member_is_set(event, fields[i][0]))
            output_line("%-17s%s", fields[i][1], member_text(event, fields[i][0]));
    if (member_bool(event, "payload_cut"))
        output_line("%-17s%s", "", "(only the start is shown)");
    output_line("%-17s%" G_GINT64_FORMAT, "Failed attempts", member_int(event, "attempts"));
    if (member_is(event, "status", "failed"))
        output_line("%-17s%s%" G_GINT64_FORMAT, "Holds back",
                    member_bool(event, "holds_back_cut") ? "at least " : "", member_int(event, "holds_back"));
}

/* The lines above say it all of an event that has one destination, and was not set aside. */
static void print_deliveries(const json_t *event)
{
    static const struct output_column columns[] = {
        {"destination", "DESTINATION", CELL_TEXT, 0},
        {"status", "STATUS", CELL_TEXT, 0},
        {"attempts", "FAILED ATTEMPTS", CELL_NUMBER, 0},
        {"dead_letter_topic", "DEAD LETTER IN", CELL_TEXT, 0},
        {"held_by", "HELD BY", CELL_TEXT, 0},
        {"retry_at", "NEXT TRY", CELL_TIME, 0},
        {"waits_for", "WAITS FOR", CELL_TEXT, 0},
        {"error", "LAST ERROR", CELL_TEXT, 0},
        {0},
    };
    const json_t *deliveries = json_object_get(event, "deliveries");

    if (json_array_size(deliveries) > 1 || member_bool(event, "dead_lettered"))
        output_section("Its destinations:", deliveries, columns);
}

static void print_trace(json_t *trace)
{
    static const struct output_column boundary_columns[] = {
        {"boundary", "BOUNDARY", CELL_TEXT, 0}, {"name", "NAME", CELL_TEXT, 40},
        {"question", "FACT", CELL_TEXT, 0},     {"answer", "ANSWER", CELL_TEXT, 0},
        {"evidence", "EVIDENCE", CELL_TEXT, 0}, {0},
    };
    static const struct output_column change_columns[] = {
        {"time", "TIME", CELL_TIME, 0},
        {"action", "ACTION", CELL_TEXT, 0},
        {"by", "BY", CELL_TEXT, 0},
        {"reason", "REASON", CELL_TEXT, 0},
        {"old_status", "WAS", CELL_TEXT, 0},
        {"old_partition", "PARTITION", CELL_NUMBER, 0},
        {"old_offset", "OFFSET", CELL_NUMBER, 0},
        {"old_error", "ERROR", CELL_TEXT, 0},
        {0},
    };
    json_auto_t *questions = json_pack("{s:s, s:s, s:s, s:s}", "outbox", "written", "broker", "accepted",
                                       "group", "passed", "inbox", "applied");
    json_t *boundaries = json_object_get(trace, "boundaries");
    size_t i;
    json_t *line;

    output_line("%-17s%s", "Event", member_text(trace, "id"));
    if (member_is_set(trace, "event"))
        print_event(json_object_get(trace, "event"));
    print_deliveries(json_object_get(trace, "event"));
    json_array_foreach(boundaries, i, line)
    {
        json_object_set(line, "question", json_object_get(questions, member_text(line, "boundary")));
    }
    output_section("How far it came:", boundaries, boundary_columns);
    output_section("Operators' changes, the latest first:", json_object_get(trace, "changes"),
                   change_columns);
}

static json_t *make_trace(const struct invocation *invocation, struct error *err)
{
    const struct trace_request request = {.id = invocation->arguments[0],
                                          .groups = flag_texts(invocation, "group"),
                                          .inbox_url = flag_text(invocation, "inbox-url")};
    json_auto_t *trace = ops_trace(invocation->db, invocation->settings, &request, err);

    if (!trace || !flag_is_given(invocation, "payload"))
        return json_incref(trace);
    json_t *event = ops_event_with_response(invocation->db, invocation->settings, request.id, err);
    if (!event)
        return NULL;
    json_object_set_new(trace, "event", event);
    return json_incref(trace);
}

static bool run(const struct invocation *invocation, struct error *err)
{
    if (invocation->settings->kafka.brokers && !config_require(invocation->config, USES_KAFKA, err))
        return false;
    json_auto_t *trace = make_trace(invocation, err);

    return command_show(invocation, trace, print_trace) && member_is_set(trace, "event") &&
           !member_bool(trace, "missing");
}

static bool is_empty(const json_t *trace)
{
    return !member_is_set(trace, "event");
}

static const struct flag flags[] = {
    {"group", FLAG_TEXT, "GROUP", .repeats = true,
     .help = "Also ask whether this Kafka consumer group has passed the event."},
    {"inbox-url", FLAG_TEXT, "URL",
     .help = "Also ask the inbox in this database which consumers have applied it."},
    {.name = "payload",
     .help = "Also show the headers, the payload, and what an HTTP receiver answered, which may quote it."},
    {0},
};

const struct command command_trace = {
    .name = "trace",
    .summary = "Show how far one event came, with the evidence.",
    .description =
        "Written, accepted by the broker and applied by a consumer are separate facts; each is yes, no "
        "or unknown. It exits 1 if the table has no such event, or the broker lacks a processed one.",
    .example = "outbox trace 0f8fad5b-d9cb-469f-a165-70867728950e --group billing",
    .arguments = "ID",
    .min_arguments = 1,
    .max_arguments = 1,
    .flags = flags,
    .has_json = true,
    .uses = USES_DATABASE,
    .statement_ms = OPERATOR_QUICK_MS,
    .run = run,
    .scope = SCOPE_ALL,
    .is_empty = is_empty,
};
