/* Puts a variable's value in place of ${NAME}, and a file's text in place of ${file:PATH}. */
#include "config/loading.h"

#include "base/secret.h"

#include <string.h>

#define FILE_PREFIX "file:"

/* NULL, with `missing`, if it is not there. */
static char *look_up(struct config *config, const char *name, struct error *missing)
{
    if (g_str_has_prefix(name, FILE_PREFIX)) {
        watched_add(config, name + strlen(FILE_PREFIX));
        return secret_read_file("the file", name + strlen(FILE_PREFIX), missing);
    }
    const char *value = g_environ_getenv(config->inputs->environment, name);

    g_hash_table_add(config->inputs->referenced, g_strdup(name));
    if (!value) {
        error_set(missing, ERROR_USAGE, "needs the environment variable %s, which is not set", name);
        error_hint(missing, "set %s, or change the setting", name);
    }
    return g_strdup(value);
}

/* Appends `text` to `expanded`. `missing` tells of the first variable or file that is not there. */
static bool expand(struct config *config, const char *text, GString *expanded, struct error *missing)
{
    while (*text) {
        if (!g_str_has_prefix(text, "${")) {
            bool escaped = g_str_has_prefix(text, "$${");

            g_string_append_c(expanded, *text);
            text += escaped ? 2 : 1;
            continue;
        }
        text += strlen("${");
        size_t length = g_str_has_prefix(text, FILE_PREFIX)
                            ? strcspn(text, "{}")
                            : strspn(text, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_");
        if (length == 0 || text[length] != '}')
            return false;
        g_autofree char *name = g_strndup(text, length);
        g_autofree char *value =
            look_up(config, name, missing->kind == ERROR_NONE ? missing : &(struct error){0});

        g_string_append(expanded, value ?: "");
        text += length + 1;
    }
    return true;
}

bool expand_text(struct config *config, const struct option *option, const char *text, const char *origin,
                 char **resolved, struct gap *gap, struct error *err)
{
    g_autoptr(GString) expanded = g_string_new(NULL);
    struct error missing = {0};

    if (!expand(config, text, expanded, &missing)) {
        error_set(err, ERROR_USAGE, "%s: %s has a \"${\" that does not begin a ${NAME} or a ${file:PATH}",
                  origin, option->path);
        return error_hint(err, "a name has letters, digits and \"_\"; write \"$${\" for the text itself");
    }
    gap->use = option->use;
    if (missing.kind != ERROR_NONE) {
        error_set(&gap->error, ERROR_USAGE, "%s: %s%s %s", origin, option->path,
                  missing.kind == ERROR_USAGE ? "" : ":", missing.message);
        error_hint(&gap->error, "%s", missing.hint);
    } else if (option_is_in(option, ROUTES_GROUP) &&
               expanded->str[strspn(expanded->str, " \t\r\n")] == '\0') {
        /* The default would quietly send the events elsewhere, or unsigned. */
        error_set(&gap->error, ERROR_USAGE, "%s: %s is empty", origin, option->path);
        error_hint(&gap->error, "give it a value, or leave it out");
    } else {
        *resolved = g_strdup(expanded->str);
    }
    return true;
}
