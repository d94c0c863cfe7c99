#include "core/headers.h"

#include "core/json_text.h"

#include <string.h>

static bool check_object(const char *start, struct error *err)
{
    const char *end = json_skip_value(start);

    if (!end || *json_skip_space(end))
        return error_set(err, ERROR_FAILED, "headers is not valid JSON, or is nested more than %d deep",
                         JSON_MAX_DEPTH);
    if (*start == '{' || *start == 'n')
        return true;
    return error_set(err, ERROR_FAILED, "headers must be a JSON object, and is %s",
                     *start == '['                    ? "an array"
                     : *start == '"'                  ? "a string"
                     : *start == 't' || *start == 'f' ? "a boolean"
                                                      : "a number");
}

/* Writes the name or value at `*at` to `*out`, and moves both past it; `*at` also past the punctuation. */
static size_t take(const char **at, char **out)
{
    const char *end = json_skip_value(*at);
    char *stop = **at == '"' ? json_unquote(*at, *out) : mempcpy(*out, *at, (size_t)(end - *at));
    size_t size = (size_t)(stop - *out);

    *stop = '\0';
    *out = stop + 1;
    *at = json_skip_space(json_skip_space(end) + 1);
    return size;
}

bool headers_split(const char *json, GArray *headers, GString *storage, struct error *err)
{
    const char *at = json_skip_space(json ? json : "null");

    if (!check_object(at, err))
        return false;
    if (*at == 'n')
        return true;

    /* A member is never longer than its JSON text, so the storage does not move from here on. */
    char *out = g_string_set_size(storage, strlen(at))->str;
    for (at = json_skip_space(at + 1); *at == '"';) {
        struct message_header member = {.name = out};
        size_t name_size = take(&at, &out);
        bool is_null = *at == 'n';

        if (strlen(member.name) != name_size)
            return error_set(err, ERROR_FAILED, "a name in headers holds a zero byte");
        member.value = out;
        member.value_size = take(&at, &out);
        if (!is_null)
            g_array_append_val(headers, member);
    }
    return true;
}

struct message_header headers_find(const GArray *headers, const char *name)
{
    for (guint i = headers->len; i-- > 0;) {
        if (strcmp(g_array_index(headers, struct message_header, i).name, name) == 0)
            return g_array_index(headers, struct message_header, i);
    }
    return (struct message_header){.name = name};
}

void headers_remove(GArray *headers, const char *name)
{
    guint kept = 0;

    for (guint i = 0; i < headers->len; i++) {
        struct message_header header = g_array_index(headers, struct message_header, i);

        if (strcmp(header.name, name) != 0)
            g_array_index(headers, struct message_header, kept++) = header;
    }
    if (kept < headers->len)
        g_array_set_size(headers, kept);
}

void headers_set(GArray *headers, const char *name, const char *value)
{
    struct message_header header = {name, value, strlen(value)};

    headers_remove(headers, name);
    g_array_append_val(headers, header);
}

void headers_repeat(GArray *headers, const char *from, const char *name)
{
    struct message_header header = headers_find(headers, from);

    if (header.value_size == 0)
        return;
    header.name = name;
    headers_remove(headers, name);
    g_array_append_val(headers, header);
}
