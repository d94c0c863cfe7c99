/* Reads the members of the JSON that ops/ returns. One that is null or absent reads as NULL, 0 and false. */
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static inline const char *member_text(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

static inline const char *member_text_or(const json_t *object, const char *name, const char *fallback)
{
    const char *text = member_text(object, name);

    return text ? text : fallback;
}

static inline bool member_is(const json_t *object, const char *name, const char *text)
{
    return strcmp(member_text_or(object, name, ""), text) == 0;
}

static inline int64_t member_int(const json_t *object, const char *name)
{
    return json_integer_value(json_object_get(object, name));
}

static inline double member_number(const json_t *object, const char *name)
{
    return json_number_value(json_object_get(object, name));
}

static inline bool member_bool(const json_t *object, const char *name)
{
    return json_is_true(json_object_get(object, name));
}

static inline bool member_is_set(const json_t *object, const char *name)
{
    const json_t *value = json_object_get(object, name);

    return value && !json_is_null(value);
}

static inline void member_add(json_t *object, const char *name, int64_t amount)
{
    json_object_set_new(object, name, json_integer(member_int(object, name) + amount));
}

/* That member of the first item in the list that has it. */
static inline const char *member_first_text(const json_t *object, const char *list, const char *name)
{
    const json_t *items = json_object_get(object, list);
    const char *text = NULL;

    for (size_t i = 0; !text && i < json_array_size(items); i++)
        text = member_text(json_array_get(items, i), name);
    return text;
}
