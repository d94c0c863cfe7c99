#include "cli/command.h"

#include "store/marked/rehearsal.h"
#include "store/migrate/migrate.h"
#include "store/operator/inbox.h"

#include <stdio.h>

/* No table is adopted on a guess. An open question is harmless only if its mapping is installed. */
static bool check_questions(const struct invocation *invocation, struct error *err)
{
    const struct database_settings *database = &invocation->settings->database;

    return config_is_decided(invocation->config, err) || (database->url && migrate_is_adopted(database));
}

static bool print_script(const struct invocation *invocation, const struct migrate_options *options,
                         struct error *err)
{
    const struct database_settings *database = &invocation->settings->database;

    if (config_databases(invocation->whole)->len > 1) {
        error_set(err, ERROR_USAGE,
                  "--print gives a script for one database, and the outboxes are in several");
        return error_hint(err, "choose those of one with --outbox");
    }
    if (migrate_script_connects(database) && !config_require(invocation->config, USES_DATABASE, err))
        return false;
    g_autofree char *script = migrate_script(database, options, err);
    if (script)
        fputs(script, stdout);
    return script != NULL;
}

static bool migrate_inbox(const struct invocation *invocation, struct error *err)
{
    if (flag_is_given(invocation, "partitions"))
        return error_set(err, ERROR_USAGE, "--partitions does not go with --inbox, which has none");
    if (flag_is_given(invocation, "append-only"))
        return error_set(err, ERROR_USAGE, "--append-only does not go with --inbox");
    if (flag_is_given(invocation, "print")) {
        fputs(inbox_script(), stdout);
        return true;
    }
    if (!config_require(invocation->config, USES_DATABASE, err))
        return false;

    struct db *db = db_new(&invocation->settings->database, "migrate", DB_PLANS_FREE);
    bool installed = inbox_install(db, err);

    db_free(db);
    if (installed)
        log_info("the inbox is installed");
    return installed;
}

static bool rehearse(const struct settings *settings, struct error *err)
{
    bool had_row;

    if (!rehearsal_run(settings, &had_row, err))
        return false;
    if (!had_row)
        log_info("%s", rehearsal_without_row);
    return true;
}

static bool run(const struct invocation *invocation, struct error *err)
{
    struct migrate_options options = {
        .partitions = (int)flag_number(invocation, "partitions", 0),
        .append_only = flag_is_given(invocation, "append-only"),
        .ignore_publications = flag_is_given(invocation, "ignore-publications"),
    };

    if (flag_is_given(invocation, "inbox"))
        return migrate_inbox(invocation, err);
    if (!check_questions(invocation, err))
        return false;
    if (flag_is_given(invocation, "print"))
        return print_script(invocation, &options, err);
    return config_require(invocation->config, USES_DATABASE, err) &&
           migrate_run(&invocation->settings->database, &options, err) && rehearse(invocation->settings, err);
}

static const struct flag flags[] = {
    {.name = "print",
     .help = "Write one idempotent SQL script instead, to run inside your migration tool's transaction."},
    {.name = "partitions",
     .type = FLAG_NUMBER,
     .value = "N",
     .min = 1,
     .max = MIGRATE_MAX_PARTITIONS,
     .help = "Divide the events into N partitions, which bound the useful workers of all instances together. "
             "A new table gets 16. To change the number, stop every instance first."},
    {.name = "append-only",
     .help = "Make it a table whose rows are never updated or deleted one by one, which is the least work "
             "for PostgreSQL. "
             "The state of its events is then read from the view <table>_events. Only uninstall undoes it."},
    {.name = "ignore-publications",
     .help = "Go on although a publication's subscribers may stop on the added tables and columns, or it "
             "refuses the publisher's writes."},
    {.name = "inbox", .help = "Install only the inbox, in a consumer's database."},
    {NULL},
};

const struct command command_migrate = {
    .name = "migrate",
    .summary = "Install or upgrade the schema.",
    .description =
        "Creates the outbox table, or extends the one that is there while the application goes on writing. "
        "Then it tries the publisher's statements on a row, and rolls that back. It also mends what `outbox "
        "check` finds damaged. It is safe to repeat, and to run twice at once.\n"
        "Of several outboxes it migrates each in turn, goes on past one that fails, and lists those at the "
        "end.",
    .example = "outbox migrate\noutbox migrate --print > V7__outbox.sql\noutbox migrate --inbox",
    .flags = flags,
    .run = run,
    .scope = SCOPE_ALL,
    .schemas = SCHEMAS_ALL,
    .logs_progress = true,
};
