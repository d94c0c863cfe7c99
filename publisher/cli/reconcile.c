#include "ops/change/reconcile.h"

#include "cli/operator.h"
#include "cli/output.h"
#include "ops/members.h"

#include <stdio.h>

static void print_result(json_t *result)
{
    static const char *const counts[][2] = {
        {"checked", "Checked"}, {"present", "Present"},     {"missing", "Missing"},
        {"expired", "Expired"}, {"compacted", "Compacted"}, {"unknown", "Unknown"},
    };
    static const struct output_column columns[] = {
        {"id", "ID", CELL_TEXT, 0},
        {"finding", "FINDING", CELL_TEXT, 0},
        {"destination", "DESTINATION", CELL_TEXT, 40},
        {"evidence", "EVIDENCE", CELL_TEXT, 0},
        {0},
    };
    const json_t *findings = json_object_get(result, "findings");
    bool whole =
        member_int(result, "checked") - member_int(result, "present") - member_int(result, "dropped") ==
        (int64_t)json_array_size(findings);

    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        output_line("%-11s%" G_GINT64_FORMAT, counts[i][1], member_int(result, counts[i][0]));
    if (member_int(result, "dropped"))
        output_line("%-11s%" G_GINT64_FORMAT, "Dropped", member_int(result, "dropped"));
    if (member_int(result, "dead_lettered"))
        output_line("%" G_GINT64_FORMAT " of these were dead-lettered, and were sought in that topic.",
                    member_int(result, "dead_lettered"));
    output_section(whole ? "Not found:" : "Not found, the first of each kind:", findings, columns);
    if (!member_int(result, "missing"))
        return;
    putchar('\n');
    if (member_int(result, "repaired"))
        output_line("%" G_GINT64_FORMAT " of the missing will be sent again.",
                    member_int(result, "repaired"));
    else
        output_line("Nothing was changed; --repair sends the missing events again.");
}

static bool run(const struct invocation *invocation, struct error *err)
{
    struct meter meter = {.doing = "reconcile"};
    const struct reconciliation request = {.filter = operator_filter(invocation),
                                           .repair = flag_is_given(invocation, "repair"),
                                           .author = operator_author(invocation),
                                           .progress = {meter_report, &meter}};
    json_auto_t *result = ops_reconcile(invocation->db, invocation->settings, &request, err);

    meter_clear(&meter);
    return command_show(invocation, result, print_result) &&
           member_int(result, "missing") == member_int(result, "repaired");
}

static const struct flag flags[] = {
    {.name = "repair", .help = "Send the missing events again, under the same ids."},
    REASON_FLAG,
    {0},
};

const struct command command_reconcile = {
    .name = "reconcile",
    .summary = "Find processed events that the broker does not hold.",
    .description =
        "It reads the stored offsets, and searches the topic for events that have none or are not "
        "there. Expired, compacted and unknown events are counted apart, and never repaired. It exits 1 "
        "if events are missing and were not repaired.",
    .example = "outbox reconcile --since 1d\noutbox reconcile --destination orders --repair",
    .arguments = "[ID...]",
    .max_arguments = SIZE_MAX,
    .flags = flags,
    .shared_flags = filter_flags,
    .has_json = true,
    .uses = USES_DATABASE | USES_KAFKA,
    .statement_ms = OPERATOR_BULK_MS,
    .run = run,
};
