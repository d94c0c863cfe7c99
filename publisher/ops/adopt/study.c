#include "ops/adopt/study.h"

#include <string.h>

void study_propose(struct study *study, const char *name, char *value, char *note)
{
    struct proposed entry = {study->group, name, value, note, false};

    g_array_append_val(study->proposal->entries, entry);
}

void study_ask(struct study *study, const char *name, char *suggestion, char *note)
{
    struct proposed entry = {study->group, name, suggestion, note, true};

    g_array_append_val(study->proposal->entries, entry);
}

void study_list(GString *list, const char *item)
{
    g_string_append_printf(list, "%s%s", list->len ? ", " : "", item);
}

char *study_spelt(const char *name)
{
    return strpbrk(name, "\".:,> ") ? sql_quoted(name) : g_strdup(name);
}
