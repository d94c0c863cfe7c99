#include "cli/help.h"

#include "cli/flags.h"

#include <stdio.h>
#include <string.h>

enum {
    WIDTH = 80,
    COMMAND_COLUMN = 13,
    FLAG_COLUMN = 26,
};

/* Prints `text` from the cursor, which is at `indent`, and ends the line. */
static void print_wrapped(const char *text, int indent)
{
    int column = indent;

    while (*text) {
        int length = (int)strcspn(text, " \n");

        if (column > indent && column + 1 + length > WIDTH)
            column = printf("\n%*s", indent, "") - 1;
        column += printf("%s%.*s", column > indent ? " " : "", length, text);
        text += length;
        if (*text == '\n' && text[1])
            column = printf("\n\n%*s", indent, "") - 2;
        text += strspn(text, " \n");
    }
    putchar('\n');
}

static void print_entry(const char *label, const char *text, int column)
{
    int length = printf("  %s", label);

    if (length + 2 > column)
        printf("\n%*s", column, "");
    else
        printf("%*s", column - length, "");
    print_wrapped(text, column);
}

char *help_flag_label(const struct flag *flag)
{
    GString *label = g_string_new(NULL);

    if (flag->letter)
        g_string_append_printf(label, "-%c, ", flag->letter);
    g_string_append_printf(label, "--%s", flag->name);
    if (flag->type != FLAG_SWITCH)
        g_string_append_printf(label, " %s", flag->value);
    return g_string_free(label, FALSE);
}

char *help_usage(const struct command *command)
{
    return g_strchomp(g_strconcat("outbox ", command->name, " [OPTIONS] ", command->arguments, NULL));
}

void help_print_overview(void)
{
    printf("Usage: outbox COMMAND [OPTIONS]\n\n" PROGRAM_SUMMARY "\n\nCommands:\n");
    for (const struct command *const *command = commands; *command; command++)
        print_entry((*command)->name, (*command)->summary, COMMAND_COLUMN);
    printf("\nExample:\n"
           "  export OUTBOX_DATABASE_URL=postgresql://app@localhost/shop\n"
           "  export OUTBOX_KAFKA_BROKERS=localhost:9092\n"
           "  outbox migrate && outbox run\n\n");
    print_wrapped("`outbox COMMAND --help` describes a command, `man outbox` the settings too, and "
                  "`outbox --version` prints the version.\nExit status: " EXIT_STATUS_TEXT,
                  0);
}

void help_print_command(const struct command *command)
{
    g_autofree char *usage = help_usage(command);
    g_autofree char *about = g_strconcat(command->summary, "\n", command->description, NULL);
    g_autoptr(GPtrArray) flags = flags_of(command);
    g_auto(GStrv) examples = g_strsplit(command->example, "\n", -1);

    printf("Usage: %s\n\n", usage);
    print_wrapped(about, 0);
    printf("\nOptions:\n");
    for (unsigned i = 0; i < flags->len; i++) {
        const struct flag *flag = flags->pdata[i];
        g_autofree char *label = help_flag_label(flag);

        print_entry(label, flag->help, FLAG_COLUMN);
    }
    printf("\nExample:\n");
    for (char **example = examples; *example; example++)
        printf("  %s\n", *example);
}
