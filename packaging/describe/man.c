#include "describe.h"

#include "cli/flags.h"
#include "cli/help.h"
#include "config/properties.h"
#include "config/quantity.h"

#include <stdio.h>

/* Prints `request`, and then the text as one line that roff takes literally. */
G_GNUC_PRINTF(2, 3) static void line(const char *request, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_autoptr(GString) escaped = g_string_new(text);
    const char *const escapes[][2] = {{"\\", "\\e"},  {"-", "\\-"},   {"\"", "\\(dq"},
                                      {"'", "\\(aq"}, {"`", "\\(ga"}, {"\n", "\n.PP\n\\&"}};

    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++)
        g_string_replace(escaped, escapes[i][0], escapes[i][1], 0);
    printf("%s\\&%s\n", request, escaped->str);
}

static void print_flag(const struct flag *flag)
{
    g_autofree char *label = help_flag_label(flag);

    line(".TP\n.B ", "%s", label);
    line("", "%s", flag->help);
}

static bool is_common(const struct flag *flag)
{
    for (const struct flag *common = settings_flags; common->name; common++)
        if (common == flag)
            return true;
    return g_str_equal(flag->name, "help");
}

static void print_command(const struct command *command)
{
    g_autofree char *usage = help_usage(command);
    g_autoptr(GPtrArray) flags = flags_of(command);
    g_auto(GStrv) examples = g_strsplit(command->example, "\n", -1);

    line(".SS ", "%s", usage);
    line("", "%s", command->summary);
    if (command->description)
        line("", "%s", command->description);
    for (unsigned i = 0; i < flags->len; i++)
        if (!is_common(flags->pdata[i]))
            print_flag(flags->pdata[i]);
    printf(".PP\n.EX\n");
    for (char **example = examples; *example; example++)
        line("", "%s", *example);
    printf(".EE\n");
}

static void print_settings(void)
{
    line(
        ".SH CONFIGURATION\n",
        "Settings come from a libconfig file, as in publisher = { workers = 4; };, then from the "
        "environment, "
        "as in OUTBOX_PUBLISHER_WORKERS=4, and then from --set. The last wins. OUTBOX_DATABASE_URL and "
        "OUTBOX_KAFKA_BROKERS alone are a complete configuration.\n"
        "In the file, ${NAME} takes a part of a string from the environment. Durations are in " DURATION_UNITS
        ", and sizes in " SIZE_UNITS ". OUTBOX_KAFKA_PROPERTY_SASL_PASSWORD or --set "
        "kafka.property.sasl.password=... sets one Kafka property. Routes are given only in the file, as "
        "routes = ( { ... }, { ... } ); and the first that matches applies.");
    for (const struct option *option = options; option->path; option++) {
        g_autofree char *allowed = option_allowed_values(option);
        g_autofree char *fallback = describe_default(option);

        line(".TP\n.B ", "%s", option->path);
        line("", "%s Takes %s.", option->help, allowed);
        if (*fallback)
            line("", "Default: %s.", fallback);
    }
    printf(".SS Refused Kafka properties\n");
    for (const struct reserved_property *property = reserved_properties; property->names; property++) {
        g_autofree char *values = describe_refusal(property->allowed, property->refused);

        line(".TP\n.B ", "%s (%s)", property->names, values);
        line("", "Refused, as %s.", property->reason);
    }
}

void describe_man_page(void)
{
    printf(".TH OUTBOX 1 \"\" \"outbox-publisher " OUTBOX_VERSION "\"\n.nh\n.ad l\n"
           ".SH NAME\noutbox \\- publish the events of a PostgreSQL outbox table\n");
    line(".SH SYNOPSIS\n", "outbox COMMAND [OPTIONS]\noutbox --help | --version");
    line(".SH DESCRIPTION\n", PROGRAM_SUMMARY " Data goes to stdout, logs and progress to stderr.");
    line(".SH OPTIONS\n", "Every command takes --help, and those that read settings take:");
    for (const struct flag *flag = settings_flags; flag->name; flag++)
        print_flag(flag);
    printf(".SH COMMANDS\n");
    for (const struct command *const *command = commands; *command; command++)
        print_command(*command);
    print_settings();
    line(".SH EXIT STATUS\n", EXIT_STATUS_TEXT);
    line(".SH SEE ALSO\n", "The manual, in share/doc/outbox-publisher under the installation's prefix.");
}
