#include "config/loading.h"

#include "base/text.h"
#include "config/quantity.h"

#include <string.h>

void loading_warn(struct config *config, const char *format, ...)
{
    GPtrArray *warnings = config->inputs->warnings;
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *warning = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    /* Each entry reads the top level again. */
    bool is_first_reading = config->entries && config->entries->len == 0;

    if (is_first_reading || !g_strv_contains((const char *const *)warnings->pdata, warning))
        g_ptr_array_insert(warnings, (int)warnings->len - 1, g_steal_pointer(&warning));
}

void loading_note(struct config *config, const void *key, const char *origin)
{
    if (origin)
        g_hash_table_insert(config->origins, (void *)key, g_strdup(origin));
    else
        g_hash_table_remove(config->origins, key);
    for (unsigned i = config->gaps->len; i-- > 0;)
        if (g_array_index(config->gaps, struct gap, i).key == key)
            g_array_remove_index(config->gaps, i);
}

static bool refuse_value(const struct option *option, const char *value, const char *origin,
                         struct error *err)
{
    g_autofree char *allowed = option_allowed_values(option);
    g_autofree char *shown = text_cut(value, 80);

    if (!g_utf8_validate(value, -1, NULL)) {
        error_set(err, ERROR_USAGE, "%s: the value of %s is not UTF-8", origin, option->path);
        return error_hint(err, "save it as UTF-8 text");
    }
    if (option->secret || strstr(value, "://"))
        error_set(err, ERROR_USAGE, "%s: %s has a value that is not allowed", origin, option->path);
    else
        error_set(err, ERROR_USAGE, "%s: %s cannot be \"%s\"", origin, option->path, shown);
    if (option->type == OPTION_DURATION || option->type == OPTION_SIZE)
        return error_hint(err, "give %s, in %s", allowed,
                          option->type == OPTION_SIZE ? SIZE_UNITS : DURATION_UNITS);
    return error_hint(err, "give %s", allowed);
}

bool loading_assign(struct config *config, const struct option *option, void *owner, const char *text,
                    const char *origin, struct error *err)
{
    g_autofree char *value = g_strstrip(g_strdup(text));
    struct column_settings *columns = &config->settings.database.columns;

    /* A comma may be part of a column's name, and only the table can tell, so the text is kept whole. */
    if (option_field(option, owner) == &columns->id_items) {
        g_free(columns->id);
        columns->id = *value ? g_strdup(value) : NULL;
    }
    loading_note(config, option_field(option, owner), *value ? origin : NULL);
    if (*value)
        return option_store(option, owner, value) || refuse_value(option, value, origin, err);
    option_reset(option, owner);
    return true;
}

bool loading_is_given(const struct config *config, const void *key)
{
    return g_hash_table_contains(config->origins, key);
}
