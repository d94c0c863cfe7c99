/* pause and resume. */
#include "ops/change/pause.h"
#include "cli/operator.h"
#include "ops/members.h"

static void print_result(json_t *result)
{
    operator_print_message(result);
    operator_print_pauses(result);
}

static bool run(const struct invocation *invocation, struct error *err)
{
    const struct pause_change change = {.pauses = invocation->command == &command_pause,
                                        .destination = flag_text(invocation, "destination"),
                                        .dry_run = flag_is_given(invocation, "dry-run"),
                                        .request_id = flag_text(invocation, "request-id"),
                                        .author = operator_author(invocation)};
    json_auto_t *result = ops_pause(invocation->db, invocation->settings, &change, err);

    if (member_is_set(result, "warning"))
        log_warning("%s", member_text(result, "warning"));
    return command_show(invocation, result, print_result);
}

static const struct flag flags[] = {
    {"destination", FLAG_TEXT, "NAME", .help = "Only this topic, or HTTP route's name."},
    {.name = "dry-run", .help = "Say what would change, and change nothing."},
    REASON_FLAG,
    REQUEST_FLAG,
    {0},
};

const struct command command_pause = {
    .name = "pause",
    .summary = "Stop publishing, on every instance.",
    .description = "Events in flight still arrive. The others wait in the table, in order and at no cost in "
                   "attempts. A pause outlasts restarts.",
    .example = "outbox pause --destination orders --reason 'moving the topic'",
    .flags = flags,
    .has_json = true,
    .uses = USES_DATABASE,
    .statement_ms = OPERATOR_QUICK_MS,
    .run = run,
};

const struct command command_resume = {
    .name = "resume",
    .summary = "End a pause.",
    .description = "Without --destination it ends every pause; --dry-run names them.",
    .example = "outbox resume --destination orders",
    .flags = flags,
    .has_json = true,
    .uses = USES_DATABASE,
    .statement_ms = OPERATOR_QUICK_MS,
    .run = run,
};
