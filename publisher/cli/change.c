/* retry, cancel, replay and erase, which differ only in their action. */
#include "cli/operator.h"
#include "cli/output.h"
#include "ops/change/served.h"
#include "ops/members.h"
#include "relay/route.h"

static void print_result(json_t *result)
{
    static const struct output_column columns[] = {
        {"id", "ID", CELL_TEXT, 0}, {"message", "WHY", CELL_TEXT, 0}, {0}};

    operator_print_message(result);
    if (member_int(result, "uncertain") && member_is(result, "action", "cancel") &&
        !member_bool(result, "dry_run"))
        output_line("`outbox trace ID` asks the broker.");
    output_section("Left alone:", json_object_get(result, "skips"), columns);
}

static enum change_action action_of(const struct invocation *invocation)
{
    if (invocation->command == &command_replay)
        return flag_is_given(invocation, "to") ? CHANGE_COPY : CHANGE_REPLAY;
    if (invocation->command == &command_erase)
        return CHANGE_ERASE;
    return invocation->command == &command_retry ? CHANGE_RETRY : CHANGE_CANCEL;
}

/* The registry counts as a use of HTTP. */
static unsigned uses_of_copy(const struct settings *settings, const char *to)
{
    unsigned uses = route_of_url(settings, to) ? USES_HTTP : USES_KAFKA;

    for (size_t i = 0; i < settings->route_count; i++)
        if (route_has_schema(&settings->routes[i]))
            uses |= USES_HTTP;
    return uses;
}

static bool check_configuration(const struct invocation *invocation, const struct change *change,
                                struct error *err)
{
    if (change->action == CHANGE_REPLAY)
        return served_check_routes(invocation->db, invocation->settings, err);
    if (change->to && change->request_id) {
        error_set(err, ERROR_USAGE, "--request-id does not go with --to");
        return error_hint(err,
                          "copies are sent before they are recorded, so a repeat could not be ruled out");
    }
    return !change->to ||
           config_require(invocation->config, uses_of_copy(invocation->settings, change->to), err);
}

static bool run(const struct invocation *invocation, struct error *err)
{
    struct meter meter = {.doing = invocation->command->name};
    const struct change change = {.action = action_of(invocation),
                                  .to = flag_text(invocation, "to"),
                                  .filter = operator_filter(invocation),
                                  .all = flag_is_given(invocation, "all"),
                                  .dry_run = flag_is_given(invocation, "dry-run"),
                                  .has_expect = flag_is_given(invocation, "expect"),
                                  .expect = flag_number(invocation, "expect", 0),
                                  .request_id = flag_text(invocation, "request-id"),
                                  .author = operator_author(invocation),
                                  .progress = {meter_report, &meter}};
    json_auto_t *result = check_configuration(invocation, &change, err)
                              ? ops_change(invocation->db, invocation->settings, &change, err)
                              : NULL;

    meter_clear(&meter);
    return command_show(invocation, result, print_result) && member_int(result, "skipped") == 0 &&
           !member_bool(result, "refused") && member_bool(result, "finished") &&
           !member_is_set(result, "stopped");
}

#define ALL_FLAG                                                      \
    {                                                                 \
        .name = "all", .help = "Every event that the command is for." \
    }
#define COMMON_FLAGS                                                                  \
    {.name = "dry-run", .help = "Count the events, and change nothing."},             \
        {"expect",                                                                    \
         FLAG_NUMBER,                                                                 \
         "N",                                                                         \
         .max = INT64_MAX,                                                            \
         .is_for_one = true,                                                          \
         .help = "Change nothing unless a dry run would count just so many events."}, \
        REASON_FLAG, REQUEST_FLAG

static const struct flag flags[] = {ALL_FLAG, COMMON_FLAGS, {0}};
static const struct flag replay_flags[] = {
    ALL_FLAG,
    {"to", FLAG_TEXT, "DESTINATION",
     .help = "Send copies to this topic or HTTP route instead, from this command, and leave the rows as they "
             "are."},
    COMMON_FLAGS,
    {0},
};
static const struct flag erase_flags[] = {COMMON_FLAGS, {0}};

#define CHANGES_EVENTS                                                                                 \
    .arguments = "[ID...]", .max_arguments = SIZE_MAX, .shared_flags = filter_flags, .has_json = true, \
    .uses = USES_DATABASE, .statement_ms = OPERATOR_BULK_MS, .run = run

const struct command command_retry = {
    .name = "retry",
    .summary = "Give failed events fresh attempts.",
    .description = "Each goes back to the head of the stream that it held. It needs ids, a filter or --all, "
                   "and exits 1 if it had to leave an event alone.",
    .example = "outbox retry --destination orders --reason 'limit raised'\noutbox retry --all --dry-run",
    .flags = flags,
    CHANGES_EVENTS,
};

const struct command command_cancel = {
    .name = "cancel",
    .summary = "Give pending or failed events up.",
    .description = "The streams that they held go on. It needs ids, a filter or --all, and exits 1 if it had "
                   "to leave an event alone, such as one in flight.",
    .example = "outbox cancel --status failed --key order-42 --reason 'test order'",
    .flags = flags,
    CHANGES_EVENTS,
};

const struct command command_replay = {
    .name = "replay",
    .summary = "Send processed events again, under the same ids.",
    .description =
        "They join the end of their streams, and the instances send them by their own routes; so a "
        "configuration with other routes is refused. Cancelled events are sent only if they are named by id "
        "or by --status cancelled. It needs ids, a filter or --all, and exits 1 if it had to leave an "
        "event alone.",
    .example = "outbox replay --event-type 'order.*' --since 2026-12-01 --until 2h --dry-run\n"
               "outbox replay --destination orders --to orders.v2",
    .flags = replay_flags,
    CHANGES_EVENTS,
};

const struct command command_erase = {
    .name = "erase",
    .summary = "Remove events' payload, headers, key and errors, for good.",
    .description =
        "Pending and failed ones are given up. What was sent stays at its destination, and backups keep "
        "what they have. It needs ids or a filter, and exits 1 if it had to leave an event alone, such as "
        "one in flight.",
    .example = "outbox erase --key customer-42 --dry-run\noutbox erase --key customer-42 --expect 17 "
               "--reason 'ticket 881'",
    .flags = erase_flags,
    CHANGES_EVENTS,
};
