#include "cli/command.h"

#include "store/migrate/copy.h"

#include <stdio.h>

static bool print_script(const struct database_settings *database, const char *source, struct error *err)
{
    g_autofree char *script = copy_removal_script(database, source, err);

    if (script)
        fputs(script, stdout);
    return script != NULL;
}

static bool run(const struct invocation *invocation, struct error *err)
{
    const struct database_settings *database = &invocation->settings->database;
    const char *source = flag_text(invocation, "copy-from");

    if (!source) {
        error_set(err, ERROR_USAGE, "uninstall needs --copy-from TABLE: it can only remove a source");
        return error_hint(err, "it does not remove the outbox table, or what stands beside it");
    }
    if (!config_require(invocation->config, USES_DATABASE, err))
        return false;
    if (flag_is_given(invocation, "print"))
        return print_script(database, source, err);
    if (!copy_remove(database, source, err))
        return false;
    log_info("what is inserted into %s is no longer copied; leave it out of database.copy_from", source);
    return true;
}

static const struct flag flags[] = {
    {"copy-from", FLAG_TEXT, "TABLE",
     .help = "The source to remove, as database.copy_from named it. The table may be gone. Required."},
    {.name = "print",
     .help = "Write an idempotent SQL script instead, to run inside your migration tool's transaction."},
    {NULL},
};

const struct command command_uninstall = {
    .name = "uninstall",
    .summary = "Stop copying from a source.",
    .description =
        "Removes the triggers that migrate put on one table of database.copy_from. The table and its "
        "rows stay, and the events that were copied are still sent.",
    .example = "outbox uninstall --copy-from orders_outbox\n"
               "outbox uninstall --copy-from orders_outbox --print > V9__outbox.sql",
    .flags = flags,
    .run = run,
};
