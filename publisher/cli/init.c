#include "cli/command.h"

#include "base/text.h"
#include "ops/adopt/proposal.h"

#include <stdio.h>
#include <string.h>

enum {
    WIDTH = 100
};

static void print_comment(const char *indent, const char *start, const char *text)
{
    g_autofree char *line = text_printable(text);
    g_auto(GStrv) words = g_strsplit(line, " ", -1);
    int column = printf("%s#%s", indent, start);

    for (char **word = words; *word; word++) {
        if (word != words && column + strlen(*word) >= WIDTH)
            column = printf("\n%s#", indent) - 1;
        column += printf(" %s", *word);
    }
    putchar('\n');
}

/* `migrate` takes a question as answered once the setting right below it is given. So that setting is
 * commented out, and a question that no setting answers has an empty line below it. */
static void print_entry(const struct proposed *entry)
{
    if (entry->note)
        print_comment("    ", entry->is_open ? " DECIDE:" : "", entry->note);
    if (entry->is_open && !entry->name)
        putchar('\n');
    if (!entry->name)
        return;
    printf("    %s%s = \"", entry->value && !entry->is_open ? "" : "# ", entry->name);
    for (const char *at = entry->value; at && *at; at++)
        if (g_ascii_iscntrl(*at))
            printf("\\x%02x", *at);
        else
            printf("%s%c", strchr("\"\\", *at) ? "\\" : g_str_has_prefix(at, "${") ? "$" : "", *at);
    puts("\";");
}

/* Returns how many questions it left open. */
static int print_proposal(const struct proposal *proposal)
{
    const char *group = NULL;
    int open = 0;

    print_comment("", "", proposal->summary);
    print_comment("", "",
                  "Give the servers as OUTBOX_DATABASE_URL and OUTBOX_KAFKA_BROKERS, or here as database.url "
                  "and kafka.brokers.");
    for (unsigned i = 0; i < proposal->entries->len; i++) {
        const struct proposed *entry = &g_array_index(proposal->entries, struct proposed, i);

        if (g_strcmp0(group, entry->group) != 0)
            printf("%s\n%s = {\n", group ? "};\n" : "", entry->group);
        group = entry->group;
        print_entry(entry);
        open += entry->is_open;
    }
    puts("};");
    return open;
}

static bool run(const struct invocation *invocation, struct error *err)
{
    const struct database_settings *database = &invocation->settings->database;
    const char *name = flag_text(invocation, "table");
    struct db *db = db_new(database, "init", DB_PLANS_FREE);
    struct proposal proposal = {0};

    if (!name && (database->schemas ||
                  config_origin(invocation->config, &config_settings(invocation->config)->database.table)))
        name = database->copy_from ? database->copy_from[0] : database->table;
    bool done = proposal_make(db, name, &proposal, err);
    if (done)
        log_info("%s", proposal.summary);
    if (done && print_proposal(&proposal) > 0) {
        error_set(err, ERROR_FAILED, "the table's names, types and rows do not settle the whole mapping");
        done = error_hint(err, "answer what the configuration marks with DECIDE, then run `outbox migrate`");
    }
    proposal_clear(&proposal);
    db_free(db);
    return done;
}

static const struct flag flags[] = {
    {"table", FLAG_TEXT, "NAME", .help = "The table to describe, where it is not found by its name."},
    {NULL},
};

const struct command command_init = {
    .name = "init",
    .summary = "Find the outbox table, and print a configuration for it.",
    .description =
        "It changes nothing. It guesses from names and types, and tests each guess against the rows. What "
        "stays in doubt it marks with DECIDE, and then exits with 1.",
    .example = "outbox init > outbox.conf\noutbox init --table Messaging.OutboxMessages",
    .flags = flags,
    .uses = USES_DATABASE,
    .run = run,
    .scope = SCOPE_ONE,
    .schemas = SCHEMAS_ALL,
};
