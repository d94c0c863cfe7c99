#include "ops/adopt/study.h"

#include <string.h>

void study_propose(struct study *study, const char *name, const char *value, const char *note)
{
    struct proposed entry = {study->group, name, value, note, false};

    g_array_append_val(study->proposal->entries, entry);
}

void study_ask(struct study *study, const char *name, const char *suggestion, const char *note)
{
    struct proposed entry = {study->group, name, suggestion, note, true};

    g_array_append_val(study->proposal->entries, entry);
}

const char *study_text(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return g_intern_string(text);
}

void study_list(GString *list, const char *item)
{
    g_string_append_printf(list, "%s%s", list->len ? ", " : "", item);
}

const char *study_spelt(const char *name)
{
    g_autofree char *quoted = strpbrk(name, "\".:,> ") ? sql_quoted(name) : NULL;

    return g_intern_string(quoted ? quoted : name);
}
