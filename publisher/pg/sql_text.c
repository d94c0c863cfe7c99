#include "pg/sql_text.h"

#include <string.h>

static bool is_awkward(char c)
{
    return g_ascii_iscntrl(c) || strchr("$'\"\\{}%", c);
}

static bool has_awkward(const char *text, const char *except)
{
    for (const char *at = text; *at; at++)
        if (is_awkward(*at) && !strchr(except, *at))
            return true;
    return false;
}

char *sql_identifier(const char *name)
{
    GString *sql = g_string_new(has_awkward(name, "") ? "U&\"" : "\"");

    for (const char *at = name; *at; at++)
        g_string_append_printf(sql, is_awkward(*at) ? "\\%04x" : "%c", *at);
    return g_string_free(g_string_append_c(sql, '"'), FALSE);
}

char *sql_qualified(const char *schema, const char *name)
{
    g_autofree char *first = sql_identifier(schema);
    g_autofree char *second = sql_identifier(name);

    return g_strconcat(first, ".", second, NULL);
}

char *sql_literal(const char *text)
{
    GString *sql = g_string_new(has_awkward(text, "\"") ? "E'" : "'");

    for (const char *at = text; *at; at++)
        g_string_append_printf(sql, is_awkward(*at) && *at != '"' ? "\\x%02x" : "%c", *at);
    return g_string_free(g_string_append_c(sql, '\''), FALSE);
}

char *sql_quoted(const char *name)
{
    g_auto(GStrv) parts = g_strsplit(name, "\"", -1);
    g_autofree char *doubled = g_strjoinv("\"\"", parts);

    return g_strconcat("\"", doubled, "\"", NULL);
}

char *sql_regclass(const char *schema, const char *name)
{
    g_autofree char *first = sql_quoted(schema);
    g_autofree char *second = sql_quoted(name);
    g_autofree char *both = g_strconcat(first, ".", second, NULL);
    g_autofree char *literal = sql_literal(both);

    return g_strconcat(literal, "::regclass", NULL);
}

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t\r\n");
}

static char *read_quoted(const char **text)
{
    g_autoptr(GString) name = g_string_new(NULL);

    for (const char *at = *text + 1; *at; at++) {
        if (*at == '"' && *++at != '"') {
            *text = skip_spaces(at);
            return g_strdup(name->str);
        }
        g_string_append_c(name, *at);
    }
    return NULL;
}

bool sql_read_name(const char **text, const char *separators, struct sql_name *name)
{
    *text = skip_spaces(*text);
    if (**text == '"') {
        name->exact = read_quoted(text);
        name->folded = g_strdup(name->exact);
    } else {
        size_t length = strcspn(*text, separators);

        name->exact = g_strchomp(g_strndup(*text, length));
        name->folded = g_ascii_strdown(name->exact, -1);
        *text += length;
    }
    return name->exact && *name->exact && (!**text || strchr(separators, **text));
}

void sql_name_clear(struct sql_name *name)
{
    g_clear_pointer(&name->exact, g_free);
    g_clear_pointer(&name->folded, g_free);
}
