#include "cli/command.h"

#include "store/migrate.h"

#include <stdio.h>

static bool print_script(const struct invocation *invocation, int partitions, struct error *err)
{
    const struct database_settings *database = &invocation->settings->database;

    if (migrate_script_connects(database) && !config_require(invocation->config, USES_DATABASE, err))
        return false;
    g_autofree char *script = migrate_script(database, partitions, err);
    if (script)
        fputs(script, stdout);
    return script != NULL;
}

static bool run(const struct invocation *invocation, struct error *err)
{
    int partitions = (int)flag_number(invocation, "partitions", 0);

    if (flag_is_given(invocation, "print"))
        return print_script(invocation, partitions, err);
    return config_require(invocation->config, USES_DATABASE, err) &&
           migrate_run(&invocation->settings->database, partitions, err);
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
    {NULL},
};

const struct command command_migrate = {
    .name = "migrate",
    .summary = "Install or upgrade the schema.",
    .description =
        "Creates the outbox table, or extends the one that is there while the application goes on writing. "
        "It is safe to repeat, and to run twice at once.",
    .example = "outbox migrate\noutbox migrate --print > V7__outbox.sql",
    .flags = flags,
    .run = run,
};
