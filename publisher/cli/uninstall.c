#include "cli/command.h"

#include "store/migrate/copy.h"
#include "store/migrate/uninstall.h"

#include <stdio.h>

static bool print_script(const struct invocation *invocation, const char *source, struct error *err)
{
    const struct database_settings *database = &invocation->settings->database;

    if (config_databases(invocation->whole)->len > 1) {
        error_set(err, ERROR_USAGE,
                  "--print gives a script for one database, and the outboxes are in several");
        return error_hint(err, "choose those of one with --outbox");
    }
    g_autofree char *script = source ? copy_removal_script(database, source, err)
                                     : uninstall_script(database, flag_is_given(invocation, "force"), err);

    if (script)
        fputs(script, stdout);
    return script != NULL;
}

static bool run(const struct invocation *invocation, struct error *err)
{
    const struct database_settings *database = &invocation->settings->database;
    const char *source = flag_text(invocation, "copy-from");

    if (source && flag_is_given(invocation, "force"))
        return error_set(err, ERROR_USAGE, "--force does not go with --copy-from, which waits for no event");
    if (flag_is_given(invocation, "print"))
        return print_script(invocation, source, err);
    if (!source)
        return uninstall_run(database, flag_is_given(invocation, "force"), err);
    if (!copy_remove(database, source, err))
        return false;
    log_info("what is inserted into %s is no longer copied; leave it out of database.copy_from", source);
    return true;
}

static const struct flag flags[] = {
    {.name = "force", .help = "Go on although an instance runs, or events are pending or failed."},
    {.name = "print",
     .help = "Write an idempotent SQL script instead, to run inside your migration tool's transaction."},
    {"copy-from", FLAG_TEXT, "TABLE",
     .help = "Only stop copying from this source, as database.copy_from named it. The table may be gone. The "
             "events that were copied are still sent."},
    {NULL},
};

const struct command command_uninstall = {
    .name = "uninstall",
    .summary = "Remove what migrate added.",
    .description = "Removes the publisher's tables, functions, triggers, indexes and storage options, and "
                   "the columns that "
                   "migrate added, with what they hold. The outbox table and its rows stay. An append-only "
                   "table becomes a "
                   "plain one.\n"
                   "It refuses while an instance runs or an event is unsent.",
    .example = "outbox uninstall\n"
               "outbox uninstall --print > V9__outbox.sql\n"
               "outbox uninstall --copy-from orders_outbox",
    .flags = flags,
    .uses = USES_DATABASE,
    .run = run,
};
