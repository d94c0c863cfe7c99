#include "cli/flags.h"

#include "base/spelling.h"
#include "config/quantity.h"

#include <inttypes.h>
#include <string.h>

const struct flag settings_flags[] = {
    {"config", FLAG_FILE, "FILE", .letter = 'c',
     .help = "The configuration file. By default $OUTBOX_CONFIG, else /etc/outbox/outbox.conf if it exists."},
    {"set", FLAG_TEXT, "GROUP.NAME=VALUE", .repeats = true,
     .help = "Give a setting, whatever the file and the environment say. May be repeated."},
    {"outbox", FLAG_TEXT, "GLOB",
     .help = "Of several outboxes, only those with this name, or such as 'tenants/*'."},
    {.name = NULL},
};

static const struct flag json_flags[] = {{.name = "json", .help = "Print JSON."}, {.name = NULL}};
static const struct flag help_flags[] = {{.name = "help", .letter = 'h', .help = "Print the help."},
                                         {.name = NULL}};

GPtrArray *flags_of(const struct command *command)
{
    const struct flag *lists[] = {command->flags, command->shared_flags,
                                  command->has_json ? json_flags : NULL, settings_flags, help_flags};
    GPtrArray *flags = g_ptr_array_new();

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        for (const struct flag *flag = lists[i]; flag && flag->name; flag++)
            g_ptr_array_add(flags, (void *)flag);
    return flags;
}

/* `word` is "--name" or "-n". */
static const struct flag *find(const struct command *command, const char *word, struct error *err)
{
    g_autoptr(GPtrArray) flags = flags_of(command);
    struct spelling spelling = {.typed = word + strspn(word, "-")};

    for (unsigned i = 0; i < flags->len; i++) {
        const struct flag *flag = flags->pdata[i];

        if (word[1] == '-' ? strcmp(word + 2, flag->name) == 0 : word[1] == flag->letter && !word[2])
            return flag;
        spelling_consider(&spelling, flag->name);
    }
    error_set(err, ERROR_USAGE, "`outbox %s` has no option %s", command->name, spelling_quotable(word));
    if (spelling_is_close(&spelling))
        error_hint(err, "did you mean --%s?", spelling.nearest);
    else
        error_hint(err, "`outbox %s --help` lists the options", command->name);
    return NULL;
}

static bool parse_amount(const struct flag *flag, const char *text, int64_t *amount)
{
    return flag->type == FLAG_DURATION ? quantity_parse_duration(text, amount)
                                       : quantity_parse_number(text, amount);
}

static bool check_value(const struct flag *flag, const char *value, struct error *err)
{
    int64_t amount = 0;

    if (flag->type != FLAG_NUMBER && flag->type != FLAG_DURATION)
        return true;
    if (parse_amount(flag, value, &amount) && amount >= flag->min && (!flag->max || amount <= flag->max))
        return true;
    error_set(err, ERROR_USAGE, "--%s cannot be \"%s\"", flag->name, spelling_quotable(value));
    const char *kind = flag->type == FLAG_NUMBER ? "a whole number" : "a duration in " DURATION_UNITS;
    const char *unit = flag->type == FLAG_NUMBER ? "" : "ms";
    if (!flag->max)
        return error_hint(err, "give %s, at least %" PRId64 "%s", kind, flag->min, unit);
    return error_hint(err, "give %s, from %" PRId64 "%s to %" PRId64 "%s", kind, flag->min, unit, flag->max,
                      unit);
}

static bool record(struct invocation *invocation, const struct flag *flag, const char *value,
                   struct error *err)
{
    GArray *values = g_hash_table_lookup(invocation->given, flag->name);

    if (values && value && !flag->repeats) {
        error_set(err, ERROR_USAGE, "--%s is given twice", flag->name);
        return error_hint(err, "it takes one value");
    }
    if (!values) {
        values = g_array_new(TRUE, FALSE, sizeof value);
        g_hash_table_insert(invocation->given, (void *)flag->name, values);
    }
    g_array_append_val(values, value);
    return !value || check_value(flag, value, err);
}

/* Takes the flag at `*at`, and moves `*at` to its value if that is the next word. */
static bool take_flag(struct invocation *invocation, char ***at, struct error *err)
{
    const char *equals = strchr(**at, '=');
    g_autofree char *word = g_strndup(**at, strcspn(**at, "="));
    const struct flag *flag = find(invocation->command, word, err);

    if (!flag)
        return false;
    if (flag->type == FLAG_SWITCH && !equals)
        return record(invocation, flag, NULL, err);
    if (flag->type != FLAG_SWITCH && equals)
        return record(invocation, flag, equals + 1, err);
    /* Were a flag taken for a forgotten value, `--reason --dry-run` would act for real. */
    if (flag->type != FLAG_SWITCH && (*at)[1] && !g_str_has_prefix((*at)[1], "--"))
        return record(invocation, flag, *++*at, err);
    error_set(err, ERROR_USAGE, "--%s %s value", flag->name, equals ? "takes no" : "needs a");
    return equals ? error_hint(err, "write just --%s", flag->name)
                  : error_hint(err, "write --%s=%s", flag->name, flag->value);
}

static bool check_argument_count(const struct invocation *invocation, struct error *err)
{
    const struct command *command = invocation->command;

    if (invocation->argument_count < command->min_arguments)
        error_set(err, ERROR_USAGE, "`outbox %s` needs %s", command->name, command->arguments);
    else if (invocation->argument_count > command->max_arguments)
        error_set(err, ERROR_USAGE, "`outbox %s` does not expect the argument \"%s\"", command->name,
                  spelling_quotable(invocation->arguments[command->max_arguments]));
    else
        return true;
    return error_hint(err, "`outbox %s --help` has an example", command->name);
}

bool flags_parse(struct invocation *invocation, char **words, struct error *err)
{
    bool only_arguments = false;

    invocation->given = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_array_unref);
    invocation->arguments = g_new0(char *, g_strv_length(words) + 1);
    for (char **at = words; *at; at++) {
        if (only_arguments || (*at)[0] != '-' || !(*at)[1])
            invocation->arguments[invocation->argument_count++] = *at;
        else if (strcmp(*at, "--") == 0)
            only_arguments = true;
        else if (!take_flag(invocation, &at, err))
            return false;
        if (flag_is_given(invocation, "help"))
            return true;
    }
    invocation->json = flag_is_given(invocation, "json");
    return check_argument_count(invocation, err);
}

void flags_free(struct invocation *invocation)
{
    g_clear_pointer(&invocation->given, g_hash_table_unref);
    g_clear_pointer(&invocation->arguments, g_free);
}

bool flag_is_given(const struct invocation *invocation, const char *name)
{
    return g_hash_table_contains(invocation->given, name);
}

const char *const *flag_texts(const struct invocation *invocation, const char *name)
{
    static const char *const none[] = {NULL};
    const GArray *values = g_hash_table_lookup(invocation->given, name);

    return values ? &g_array_index(values, const char *, 0) : none;
}

const char *flag_text(const struct invocation *invocation, const char *name)
{
    return flag_texts(invocation, name)[0];
}

int64_t flag_number(const struct invocation *invocation, const char *name, int64_t fallback)
{
    const char *text = flag_text(invocation, name);
    int64_t amount = 0;

    /* Only a duration has a unit, so no text is both. */
    return text && (quantity_parse_number(text, &amount) || quantity_parse_duration(text, &amount))
               ? amount
               : fallback;
}
