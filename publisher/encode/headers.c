#include "encode/headers.h"

#include "encode/json_text.h"

#include <string.h>

static bool check_form(const char *start, struct error *err)
{
    const char *end = json_skip_value(start);

    if (!end || *json_skip_space(end))
        return error_set(err, ERROR_FAILED, "headers is not valid JSON, or is nested more than %d deep",
                         JSON_MAX_DEPTH);
    if (*start == '{' || *start == '[' || *start == 'n')
        return true;
    if (g_str_has_prefix(start, "\"" HEADERS_UNREADABLE)) {
        g_autofree char *reason = g_malloc0((size_t)(end - start));

        json_unquote(start, reason);
        return error_set(err, ERROR_FAILED, "%s", reason + strlen(HEADERS_UNREADABLE));
    }
    return error_set(err, ERROR_FAILED, "headers must be a JSON object, and is %s",
                     *start == '"'                    ? "a string"
                     : *start == 't' || *start == 'f' ? "a boolean"
                                                      : "a number");
}

/* In well-formed JSON, what follows the name or value at `at`: the next one, or the closing bracket. */
static const char *next(const char *at)
{
    at = json_skip_space(json_skip_value(at));
    return *at == ':' || *at == ',' ? json_skip_space(at + 1) : at;
}

/* Writes the name or value at `at` to `*out`, and moves that past it. */
static size_t take(const char *at, char **out)
{
    char *stop = *at == '"' ? json_unquote(at, *out) : mempcpy(*out, at, (size_t)(json_skip_value(at) - at));
    size_t size = (size_t)(stop - *out);

    *stop = '\0';
    *out = stop + 1;
    return size;
}

/* Appends the header whose name and value are the JSON at `name` and at `value`. */
static bool add(GArray *headers, const char *name, const char *value, char **out, struct error *err)
{
    struct message_header header = {.name = *out};
    size_t name_size = take(name, out);

    if (strlen(header.name) != name_size)
        return error_set(err, ERROR_FAILED, "a name in headers holds a zero byte");
    if (*value == 'n')
        return true;
    header.value = *out;
    header.value_size = take(value, out);
    g_array_append_val(headers, header);
    return true;
}

static bool add_members(GArray *headers, const char *object, char **out, struct error *err)
{
    for (const char *name = json_skip_space(object + 1); *name == '"'; name = next(next(name)))
        if (!add(headers, name, next(name), out, err))
            return false;
    return true;
}

/* Whether the JSON string at `name` stands for `word`, however it is escaped. Overwrites `scratch`. */
static bool is_named(const char *name, const char *word, char *scratch)
{
    size_t size = (size_t)(json_unquote(name, scratch) - scratch);

    return size == strlen(word) && memcmp(scratch, word, size) == 0;
}

/* Writers that omit nulls leave a key alone. With other members, its value may be under a wrong name. */
static bool add_entry(GArray *headers, const char *entry, char **out, struct error *err)
{
    const char *key = NULL;
    const char *value = NULL;
    int members = 0;

    for (const char *name = json_skip_space(entry + 1); *entry == '{' && *name == '"';
         name = next(next(name)), members++) {
        if (is_named(name, "key", *out))
            key = next(name);
        else if (is_named(name, "value", *out))
            value = next(name);
    }
    if (key && *key == '"' && (value || members == 1))
        return add(headers, key, value ? value : "null", out, err);
    return error_set(err, ERROR_FAILED,
                     "headers must be a JSON object, or an array of {\"key\": a string, \"value\": ...}");
}

bool headers_split(const char *json, GArray *headers, GString *storage, struct error *err)
{
    const char *at = json_skip_space(json ? json : "null");

    if (!check_form(at, err))
        return false;
    if (*at == 'n')
        return true;

    /* A header is never longer than its JSON text, so the storage does not move from here on. */
    char *out = g_string_set_size(storage, strlen(at))->str;
    if (*at == '{')
        return add_members(headers, at, &out, err);
    for (at = json_skip_space(at + 1); *at != ']'; at = next(at))
        if (!add_entry(headers, at, &out, err))
            return false;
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
