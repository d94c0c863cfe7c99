/* pause and resume. */
#include "cli/operator.h"
#include "cli/output.h"
#include "ops/members.h"

static void print_result(json_t *result)
{
    const char *destination = member_text_or(result, "destination", "publishing");
    bool pause = member_is(result, "action", "pause");

    if (member_bool(result, "changed"))
        output_line("%s %s.", pause ? "Paused" : "Resumed", destination);
    else
        output_line("Nothing changed: %s %s.", destination,
                    pause ? "was paused already" : "had no pause of its own");
    operator_print_pauses(result);
}

static bool run(const struct invocation *invocation, struct error *err)
{
    struct author author = operator_author(invocation);
    json_auto_t *result = ops_pause(invocation->db, invocation->command == &command_pause,
                                    flag_text(invocation, "destination"), &author, err);

    return command_show(invocation, result, print_result);
}

static const struct flag flags[] = {
    {"destination", FLAG_TEXT, "NAME", .help = "Only this topic, or HTTP route's name."},
    REASON_FLAG,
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
    .description = "Without --destination it ends every pause.",
    .example = "outbox resume --destination orders",
    .flags = flags,
    .has_json = true,
    .uses = USES_DATABASE,
    .statement_ms = OPERATOR_QUICK_MS,
    .run = run,
};
