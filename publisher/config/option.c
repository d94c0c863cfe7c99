#include "config/option.h"

#include "base/spelling.h"
#include "config/quantity.h"

#include <string.h>

const struct option *option_find(const char *path)
{
    for (const struct option *option = options; option->path; option++)
        if (strcmp(option->path, path) == 0)
            return option;
    return NULL;
}

bool option_is_in(const struct option *option, const char *group)
{
    return g_str_has_prefix(option->path, group) && option->path[strlen(group)] == '.';
}

bool option_is_scalar(const struct option *option)
{
    return option->type != OPTION_PROPERTIES && !option_is_in(option, ROUTES_GROUP);
}

bool option_is_for_entries(const struct option *option)
{
    g_auto(GStrv) names = g_strsplit(ENTRY_SETTINGS, ", ", -1);

    for (char **name = names; *name; name++)
        if (option_is_in(option, *name) || strcmp(option->path, *name) == 0)
            return true;
    return false;
}

void *option_field(const struct option *option, void *owner)
{
    return (char *)owner + option->offset;
}

static bool parse_amount(const struct option *option, const char *text, int64_t *amount)
{
    if (option->type == OPTION_SIZE)
        return quantity_parse_size(text, amount);
    if (option->type != OPTION_DURATION)
        return quantity_parse_number(text, amount);
    *amount = DURATION_FOREVER;
    return g_ascii_strcasecmp(text, "forever") == 0 || quantity_parse_duration(text, amount);
}

static bool is_in_range(const struct option *option, int64_t amount)
{
    int64_t bound = 0;

    return !(option->min && parse_amount(option, option->min, &bound) && amount < bound) &&
           !(option->max && parse_amount(option, option->max, &bound) && amount > bound);
}

static bool store_amount(const struct option *option, void *field, const char *text)
{
    int64_t amount = 0;

    if (!parse_amount(option, text, &amount) || !is_in_range(option, amount))
        return false;
    if (option->type == OPTION_NUMBER)
        *(int *)field = (int)amount;
    else
        *(int64_t *)field = amount;
    return true;
}

static bool store_choice(const char *const *choices, int *field, const char *text)
{
    for (int i = 0; choices[i]; i++) {
        if (g_ascii_strcasecmp(choices[i], text) == 0) {
            *field = i;
            return true;
        }
    }
    return false;
}

static bool store_switch(bool *field, const char *text)
{
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    int index = 0;

    if (!store_choice(words, &index, text))
        return false;
    *field = index % 2;
    return true;
}

static bool text_is_allowed(const struct option *option, const char *text)
{
    return g_utf8_validate(text, -1, NULL) && !strpbrk(text, "\r\n") &&
           is_in_range(option, g_utf8_strlen(text, -1)) && (!option->accepts || option->accepts(text));
}

static bool store_list(const struct option *option, char ***field, const char *text)
{
    *field = g_strsplit(text, ",", -1);
    for (char **item = *field; *item; item++)
        if (!*g_strstrip(*item) || !text_is_allowed(option, *item))
            return false;
    return true;
}

static bool store_pairs(const struct option *option, char ***field, const char *text)
{
    if (!g_shell_parse_argv(text, NULL, field, NULL))
        return false;
    for (char **item = *field; *item; item++)
        if (**item == '=' || !strchr(*item, '=') || !text_is_allowed(option, *item))
            return false;
    return true;
}

void option_clear(const struct option *option, void *owner)
{
    void *field = option_field(option, owner);

    if (option->type == OPTION_TEXT)
        g_clear_pointer((char **)field, g_free);
    else if (option->type == OPTION_LIST || option->type == OPTION_COMMAND || option->type == OPTION_PAIRS ||
             option->type == OPTION_PROPERTIES)
        g_clear_pointer((char ***)field, g_strfreev);
}

bool option_store(const struct option *option, void *owner, const char *text)
{
    void *field = option_field(option, owner);

    option_clear(option, owner);
    switch (option->type) {
    case OPTION_TEXT:
        *(char **)field = g_strdup(text);
        return text_is_allowed(option, text);
    case OPTION_LIST:
        return store_list(option, field, text);
    case OPTION_COMMAND:
        return g_shell_parse_argv(text, NULL, field, NULL);
    case OPTION_PAIRS:
        return store_pairs(option, field, text);
    case OPTION_SWITCH:
        return store_switch(field, text);
    case OPTION_CHOICE:
        return store_choice(option->choices, field, text);
    case OPTION_PROPERTIES:
        return false;
    default:
        return store_amount(option, field, text);
    }
}

void option_reset(const struct option *option, void *owner)
{
    option_clear(option, owner);
    if (option->fallback && !option_store(option, owner, option->fallback))
        g_error("the default of %s is not an allowed value", option->path);
}

static char *allowed_choices(const char *const *choices)
{
    GString *words = g_string_new(NULL);

    for (; *choices; choices++) {
        if (words->len)
            g_string_append(words, choices[1] ? ", " : " or ");
        g_string_append_printf(words, "\"%s\"", *choices);
    }
    return g_string_free(words, FALSE);
}

char *option_allowed_values(const struct option *option)
{
    if (option->form)
        return g_strdup(option->form);
    switch (option->type) {
    case OPTION_SWITCH:
        return g_strdup("true or false");
    case OPTION_NUMBER:
        return g_strdup_printf("a whole number from %s to %s", option->min, option->max);
    case OPTION_DURATION:
        return g_strdup_printf("a duration from \"%s\" to \"%s\"", option->min, option->max);
    case OPTION_SIZE:
        return g_strdup_printf("a size from \"%s\" to \"%s\"", option->min, option->max);
    case OPTION_CHOICE:
        return allowed_choices(option->choices);
    case OPTION_LIST:
        return g_strdup("a list of names");
    case OPTION_COMMAND:
        return g_strdup("an array with a program and its arguments");
    default:
        return option->max ? g_strdup_printf("a line of at most %s characters", option->max)
                           : g_strdup("a line of text");
    }
}

char *option_variable(const struct option *option)
{
    g_autofree char *name = g_strdelimit(g_ascii_strup(option->path, -1), ".", '_');

    return g_strconcat("OUTBOX_", name, NULL);
}

static const char *last_part(const char *path)
{
    const char *dot = strrchr(path, '.');

    return dot ? dot + 1 : path;
}

/* The setting that `path` is a typo of, or NULL. */
static const char *nearest_path(const char *path)
{
    struct spelling spelling = {.typed = path};

    for (const struct option *option = options; option->path; option++)
        spelling_consider(&spelling, option->path);
    return spelling_is_close(&spelling) ? spelling.nearest : NULL;
}

/* The setting of that name in any group, or NULL. A name of one word, such as "url" or "interval", takes its
 * meaning from its group. So it counts only if it was given without a group, and just one has it. */
static const char *path_in_another_group(const char *path)
{
    const char *found = NULL;

    for (const struct option *option = options; option->path; option++) {
        struct spelling spelling = {.typed = last_part(path)};

        spelling_consider(&spelling, last_part(option->path));
        if (!spelling_is_close(&spelling) || (strchr(path, '.') && !strchr(spelling.nearest, '_')))
            continue;
        if (!found)
            found = option->path;
        else if (!strchr(spelling.nearest, '_'))
            return NULL;
    }
    return found;
}

static char *names_in(const char *group)
{
    GString *names = g_string_new(NULL);

    for (const struct option *option = options; option->path; option++)
        if (option_is_in(option, group))
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", last_part(option->path));
    return g_string_free(names, FALSE);
}

bool option_unknown(const char *origin, const char *path, struct error *err)
{
    const char *nearest = nearest_path(path);
    g_autofree char *group = g_strndup(path, strcspn(path, "."));
    g_autofree char *names = names_in(group);

    if (!nearest)
        nearest = path_in_another_group(path);
    error_set(err, ERROR_USAGE, "%s: there is no setting \"%s\"", origin, spelling_quotable(path));
    if (nearest)
        return error_hint(err, "the nearest is \"%s\"; `man outbox` lists them all", nearest);
    if (*names)
        return error_hint(err, "the group %s has %s; `man outbox` explains them", group, names);
    return error_hint(err, "`man outbox` lists the settings");
}
