#include "ops/check/check.h"
#include "admin/access.h"
#include "admin/address.h"
#include "cli/each.h"
#include "cli/output.h"
#include "ops/members.h"

static bool check_configuration(json_t *findings, const struct invocation *invocation, struct error *err)
{
    const struct admin_settings *admin = &invocation->settings->admin;
    const char *path = config_path(invocation->config);
    struct access *access = access_new(admin, err);
    bool valid = access && (!admin->listen || address_check(admin->listen, err));

    access_free(access);
    if (!valid)
        return false;
    check_add(findings, "configuration", CHECK_OK, NULL, "%s", path ? path : "no file is read");
    for (const char *const *warning = config_warnings(invocation->config); *warning; warning++)
        check_add(findings, "configuration", CHECK_WARNING, "correct or remove it", "%s", *warning);
    return true;
}

static void print_findings(json_t *report)
{
    const json_t *findings = json_object_get(report, "findings");

    for (size_t i = 0; i < json_array_size(findings); i++) {
        const json_t *finding = json_array_get(findings, i);

        output_line("%-8s %-14s %s", member_text(finding, "result"), member_text(finding, "subject"),
                    member_text(finding, "message"));
        if (member_text(finding, "hint"))
            output_line("%-23s hint: %s", "", member_text(finding, "hint"));
    }
}

static bool run(const struct invocation *invocation, struct error *err)
{
    json_auto_t *findings = json_array();

    if (!check_configuration(findings, invocation, err))
        return false;
    check_servers(findings, invocation->settings, invocation->context);

    bool sound = !check_has_problem(findings);
    json_auto_t *report = json_pack("{sb sO}", "ok", sound, "findings", findings);
    return command_show(invocation, report, print_findings) && sound;
}

static bool run_all(const struct invocation *invocation, struct error *err)
{
    struct invocation with_brokers = *invocation;

    with_brokers.context = check_brokers_new(invocation->settings);
    bool sound = each_outbox(&with_brokers, err);

    check_brokers_free(with_brokers.context);
    return sound;
}

const struct command command_check = {
    .name = "check",
    .summary = "Test the configuration, the database and the brokers.",
    .description =
        "It tests the schema, the role's grants, the topics that routes and pending events name, the schema "
        "registry, and what "
        "exactly-once needs. Each finding comes with its remedy. It publishes nothing and creates no topic.\n"
        "The exit status is 1 if it finds a problem; a warning leaves it 0.",
    .example = "outbox check -c outbox.conf",
    .has_json = true,
    .uses = USES_EVERYTHING,
    .run = run,
    .scope = SCOPE_ALL,
    .schemas = SCHEMAS_ALL,
    .logs_progress = true,
    .run_all = run_all,
};
