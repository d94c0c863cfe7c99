#include "cli/operator.h"

#include "base/text.h"
#include "cli/output.h"
#include "ops/members.h"

const struct flag filter_flags[] = {
    {"status", FLAG_TEXT, "STATUS",
     .help = "One of pending, held (pending behind a failed event), delayed (pending until its deliver_at), "
             "failed, processed, dead-lettered and cancelled."},
    {"event-type", FLAG_TEXT, "GLOB", .help = "The event's type, or a pattern such as 'order.*'."},
    {"key", FLAG_TEXT, "KEY", .help = "The event's key."},
    {"destination", FLAG_TEXT, "NAME", .help = "The topic, or an HTTP route's name."},
    {"correlation-id", FLAG_TEXT, "ID", .help = "The header correlation_id."},
    {"error", FLAG_TEXT, "TEXT", .help = "A part of the last error."},
    {"since", FLAG_TEXT, "TIME",
     .help = "Created at or after this time: an age (2h), a date (2026-12-01, in UTC) or RFC 3339."},
    {"until", FLAG_TEXT, "TIME", .help = "Created before this time."},
    {0},
};

struct filter operator_filter(const struct invocation *invocation)
{
    return (struct filter){.ids =
                               invocation->argument_count ? (const char *const *)invocation->arguments : NULL,
                           .status = flag_text(invocation, "status"),
                           .event_type = flag_text(invocation, "event-type"),
                           .key = flag_text(invocation, "key"),
                           .destination = flag_text(invocation, "destination"),
                           .correlation_id = flag_text(invocation, "correlation-id"),
                           .error = flag_text(invocation, "error"),
                           .since = flag_text(invocation, "since"),
                           .until = flag_text(invocation, "until")};
}

struct author operator_author(const struct invocation *invocation)
{
    const char *user = g_getenv("SUDO_USER") ? g_getenv("SUDO_USER") : g_get_user_name();
    g_autofree char *name = g_strconcat(user, "@", g_get_host_name(), NULL);
    g_autofree char *valid = text_cut(name, 200);

    return (struct author){g_intern_string(valid), flag_text(invocation, "reason")};
}

void operator_print_message(const json_t *result)
{
    if (member_bool(result, "repeated") && member_bool(result, "finished"))
        output_line("This request came before, and was not carried out again. Its answer was:");
    output_line("%s", member_text(result, "message"));
}

void operator_print_pauses(json_t *result)
{
    static const struct output_column columns[] = {
        {"destination", "DESTINATION", CELL_TEXT, 0},
        {"since", "FOR", CELL_AGE, 0},
        {"by", "BY", CELL_TEXT, 0},
        {"reason", "REASON", CELL_TEXT, 0},
        {0},
    };
    json_t *pauses = json_object_get(result, "pauses");
    size_t i;
    json_t *pause;

    json_array_foreach(pauses, i, pause)
    {
        if (!member_is_set(pause, "destination"))
            json_object_set_new(pause, "destination", json_string("(all)"));
    }
    output_section("Paused, until `outbox resume`:", pauses, columns);
}
