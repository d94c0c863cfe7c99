/* Walks the file's groups and routes. */
#include "config/loading.h"

#include "base/spelling.h"
#include "config/properties.h"

#include <string.h>

#define ENTRY_EXAMPLE "{ name = \"shop\"; database = { url = \"${SHOP_URL}\"; }; }"

static char *origin_of(const struct config *config, const config_setting_t *setting)
{
    return g_strdup_printf("%s:%u", config->inputs->path, config_setting_source_line(setting));
}

static const config_setting_t *element(const config_setting_t *parent, int index)
{
    return config_setting_get_elem(parent, (unsigned)index);
}

static bool wrong_type(const struct option *option, const char *origin, struct error *err)
{
    g_autofree char *allowed = option_allowed_values(option);
    bool bare = option->type == OPTION_NUMBER || option->type == OPTION_SWITCH;

    error_set(err, ERROR_USAGE, "%s: %s has a value of the wrong type", origin, option->path);
    return error_hint(err, "give %s, %s quotes", allowed, bare ? "without" : "in");
}

static bool is_strings(const config_setting_t *setting)
{
    for (int i = 0; i < config_setting_length(setting); i++)
        if (config_setting_type(element(setting, i)) != CONFIG_TYPE_STRING)
            return false;
    return config_setting_is_array(setting) || config_setting_is_list(setting);
}

static char *joined(const config_setting_t *strings)
{
    GString *text = g_string_new(NULL);

    for (int i = 0; i < config_setting_length(strings); i++)
        g_string_append_printf(text, "%s%s", i ? "," : "", config_setting_get_string_elem(strings, i));
    return g_string_free(text, FALSE);
}

/* The value as the environment would give it, or NULL if its type does not suit the option. */
static char *text_of(const struct option *option, const config_setting_t *setting)
{
    int type = config_setting_type(setting);

    if ((option->type == OPTION_NUMBER || option->type == OPTION_LIST) &&
        (type == CONFIG_TYPE_INT || type == CONFIG_TYPE_INT64))
        return g_strdup_printf("%lld", config_setting_get_int64(setting));
    if ((option->type == OPTION_SWITCH || option->type == OPTION_LIST) && type == CONFIG_TYPE_BOOL)
        return g_strdup(config_setting_get_bool(setting) ? "true" : "false");
    if (option->type == OPTION_LIST && is_strings(setting))
        return joined(setting);

    const char *text = config_setting_get_string(setting);
    bool bare = option->type == OPTION_NUMBER || option->type == OPTION_SWITCH;
    return text && (!bare || strstr(text, "${")) ? g_strdup(text) : NULL;
}

static bool read_property(struct config *config, const struct option *option, const config_setting_t *entry,
                          struct error *err)
{
    g_autofree char *origin = origin_of(config, entry);
    g_auto(GStrv) parts = g_strsplit(config_setting_get_string(entry), "=", 2);
    g_autofree char *value = NULL;

    if (g_strv_length(parts) != 2) {
        error_set(err, ERROR_USAGE, "%s: an entry of %s has no \"=\"", origin, option->path);
        return error_hint(err, "write it as \"name=value\", such as \"compression.type=lz4\"");
    }
    struct gap gap = {.key = g_intern_string(g_strstrip(parts[0]))};
    if (!expand_text(config, option, g_strstrip(parts[1]), origin, &value, &gap, err) ||
        !properties_set(config, parts[0], value, origin, err))
        return false;
    if (!value)
        g_array_append_val(config->gaps, gap);
    return true;
}

/* Each argument is expanded and quoted alone, so that no value can become two. */
static bool expand_array(struct config *config, const struct option *option,
                         const config_setting_t *arguments, const char *origin, char **resolved,
                         struct gap *gap, struct error *err)
{
    g_autoptr(GString) line = g_string_new(NULL);

    for (int i = 0; i < config_setting_length(arguments); i++) {
        g_autofree char *argument = NULL;

        if (!expand_text(config, option, config_setting_get_string_elem(arguments, i), origin, &argument, gap,
                         err))
            return false;
        if (!argument)
            return true;
        g_autofree char *quoted = g_shell_quote(argument);

        g_string_append_printf(line, " %s", quoted);
    }
    *resolved = g_strdup(line->str);
    return true;
}

static bool read_value(struct config *config, const struct option *option, void *owner,
                       const config_setting_t *setting, struct error *err)
{
    g_autofree char *origin = origin_of(config, setting);
    g_autofree char *text = text_of(option, setting);
    g_autofree char *value = NULL;
    struct gap gap = {.key = option_field(option, owner)};
    bool is_array = option->type == OPTION_COMMAND || option->type == OPTION_PAIRS;

    if (option->type == OPTION_PROPERTIES || is_array ? !is_strings(setting) : !text)
        return wrong_type(option, origin, err);
    if (option->type == OPTION_PROPERTIES) {
        for (int i = 0; i < config_setting_length(setting); i++)
            if (!read_property(config, option, element(setting, i), err))
                return false;
        return true;
    }
    if (!(is_array ? expand_array(config, option, setting, origin, &value, &gap, err)
                   : expand_text(config, option, text, origin, &value, &gap, err)))
        return false;
    if (value)
        return loading_assign(config, option, owner, value, origin, err);
    loading_note(config, gap.key, origin);
    g_array_append_val(config->gaps, gap);
    return true;
}

static bool refuse_in_entry(const char *origin, const char *path, struct error *err)
{
    error_set(err, ERROR_USAGE, "%s: %s is the same for all outboxes, so it belongs at the top level", origin,
              path);
    return error_hint(err, "an entry may set " ENTRY_SETTINGS);
}

static bool read_group(struct config *config, const char *name, void *owner, const config_setting_t *group,
                       struct error *err)
{
    g_autofree char *origin = origin_of(config, group);

    if (!config_setting_is_group(group)) {
        error_set(err, ERROR_USAGE, "%s: %s is not a group", origin,
                  owner == &config->settings ? name : "a route");
        return error_hint(err, "write it as { name = value; ... }");
    }
    for (int i = 0; i < config_setting_length(group); i++) {
        const config_setting_t *setting = element(group, i);
        g_autofree char *path = g_strconcat(name, ".", config_setting_name(setting), NULL);
        g_autofree char *place = origin_of(config, setting);
        const struct option *option = option_find(path);

        if (option && !config_setting_is_root(config_setting_parent(group)) && !option_is_for_entries(option))
            return refuse_in_entry(place, path, err);
        if (!(option ? read_value(config, option, owner, setting, err) : option_unknown(place, path, err)))
            return false;
    }
    return true;
}

static bool read_routes(struct config *config, const config_setting_t *list, struct error *err)
{
    g_autofree char *origin = origin_of(config, list);

    if (!config_setting_is_list(list)) {
        error_set(err, ERROR_USAGE, "%s: routes is not a list", origin);
        return error_hint(err, "write it as routes = ( { event_type = \"order.*\"; topic = \"orders\"; } );");
    }
    routes_allocate(config, (size_t)config_setting_length(list));
    for (int i = 0; i < config_setting_length(list); i++) {
        struct route *route = &config->settings.routes[i];
        g_autofree char *place = origin_of(config, element(list, i));

        if (!read_group(config, ROUTES_GROUP, route, element(list, i), err) ||
            !routes_check(config, route, place, err))
            return false;
    }
    return true;
}

static bool read_member(struct config *config, const config_setting_t *setting, struct error *err)
{
    const char *name = config_setting_name(setting);
    struct spelling spelling = {.typed = name};

    if (strcmp(name, ROUTES_GROUP) == 0)
        return read_routes(config, setting, err);
    for (const struct option *option = options; option->path; option++) {
        g_autofree char *group = g_strndup(option->path, strcspn(option->path, "."));

        if (strcmp(group, name) == 0)
            return read_group(config, name, &config->settings, setting, err);
        spelling_consider(&spelling, g_intern_string(group));
    }
    g_autofree char *origin = origin_of(config, setting);
    spelling_consider(&spelling, config_setting_is_root(config_setting_parent(setting)) ? ENTRIES_GROUP : "");
    if (!config_setting_is_aggregate(setting))
        return option_unknown(origin, name, err);
    error_set(err, ERROR_USAGE, "%s: there is no group \"%s\"", origin, name);
    return error_hint(err, "the nearest is \"%s\"; `man outbox` lists them all", spelling.nearest);
}

bool file_read_top_level(struct config *config, const config_t *tree, const config_setting_t *entry,
                         struct error *err)
{
    const config_setting_t *root = config_root_setting(tree);
    bool has_own_routes = entry && config_setting_get_member(entry, ROUTES_GROUP);

    for (int i = 0; i < config_setting_length(root); i++) {
        const char *name = config_setting_name(element(root, i));

        if (strcmp(name, ENTRIES_GROUP) != 0 && !(has_own_routes && strcmp(name, ROUTES_GROUP) == 0) &&
            !read_member(config, element(root, i), err))
            return false;
    }
    if (config->inputs->text && strstr(config->inputs->text, "DECIDE:"))
        questions_read(config, config->inputs->text, root);
    return true;
}

bool file_read_entry(struct config *config, const config_setting_t *entry, struct error *err)
{
    const char *name = NULL;

    config->origin = origin_of(config, entry);
    if (!config_setting_lookup_string(entry, "name", &name) ||
        !g_regex_match_simple("^[A-Za-z0-9_.-]{1,64}$", name, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0)) {
        error_set(err, ERROR_USAGE, "%s: an entry of outboxes needs a name", config->origin);
        return error_hint(err, "write it as " ENTRY_EXAMPLE
                               ", with at most 64 letters, digits, \".\", \"_\" and \"-\"");
    }
    config->settings.name = config->name = g_strdup(name);
    for (int i = 0; i < config_setting_length(entry); i++)
        if (strcmp(config_setting_name(element(entry, i)), "name") != 0 &&
            !read_member(config, element(entry, i), err))
            return false;
    return true;
}

bool file_find_entries(const struct config *config, const config_t *tree, const config_setting_t **list,
                       struct error *err)
{
    *list = config_setting_get_member(config_root_setting(tree), ENTRIES_GROUP);
    if (!*list || (config_setting_is_list(*list) && config_setting_length(*list) > 0))
        return true;
    g_autofree char *origin = origin_of(config, *list);

    error_set(err, ERROR_USAGE, "%s: outboxes is not a list with an entry", origin);
    return error_hint(err, "write it as outboxes = ( " ENTRY_EXAMPLE " );");
}

bool file_parse(const struct inputs *inputs, config_t *tree, struct error *err)
{
    if (config_read_string(tree, inputs->text ?: ""))
        return true;
    error_set(err, ERROR_USAGE, "%s:%d: %s", inputs->path, config_error_line(tree), config_error_text(tree));
    return error_hint(err, "write each group once, as publisher = { workers = 2; lease = \"15s\"; }; "
                           "text, durations and sizes go in straight double quotes");
}
