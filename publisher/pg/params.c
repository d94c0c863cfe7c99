#include "pg/params.h"

#include <string.h>

enum {
    INT8_OID = 20,
    TEXT_OID = 25,
    TID_OID = 27,
    XID_OID = 28,
    ARRAY_COUNT_OFFSET = 12,
};

void params_clear(db_params *params)
{
    for (int i = 0; i < params->count; i++)
        if (params->owned[i])
            g_string_free(params->owned[i], TRUE);
    *params = (db_params){0};
}

void bind_text(db_params *params, const char *name, const char *text)
{
    g_assert(params->count < DB_MAX_PARAMS);
    params->names[params->count] = name;
    params->values[params->count++] = text;
}

static GString *add_owned(db_params *params, const char *name, bool binary)
{
    bind_text(params, name, NULL);
    params->formats[params->count - 1] = binary;
    return params->owned[params->count - 1] = g_string_new(NULL);
}

void bind_int(db_params *params, const char *name, int64_t value)
{
    g_string_printf(add_owned(params, name, false), "%" G_GINT64_FORMAT, value);
}

void bind_bool(db_params *params, const char *name, bool value)
{
    bind_text(params, name, value ? "true" : "false");
}

static void append_int32(GString *bytes, int32_t value)
{
    int32_t wire = GINT32_TO_BE(value);

    g_string_append_len(bytes, (const char *)&wire, sizeof wire);
}

static GString *add_array(db_params *params, const char *name, int32_t element_type)
{
    /* PostgreSQL's binary form: dimensions, may hold NULL, element type, length, lower bound. */
    const int32_t header[] = {1, 1, element_type, 0, 1};
    GString *array = add_owned(params, name, true);

    for (size_t i = 0; i < G_N_ELEMENTS(header); i++)
        append_int32(array, header[i]);
    return array;
}

GString *bind_int_array(db_params *params, const char *name)
{
    return add_array(params, name, INT8_OID);
}

GString *bind_text_array(db_params *params, const char *name)
{
    return add_array(params, name, TEXT_OID);
}

GString *bind_tid_array(db_params *params, const char *name)
{
    return add_array(params, name, TID_OID);
}

GString *bind_xid_array(db_params *params, const char *name)
{
    return add_array(params, name, XID_OID);
}

GString *bind_bytes(db_params *params, const char *name)
{
    return add_owned(params, name, true);
}

static void begin_element(GString *array, int32_t length)
{
    int32_t count;

    memcpy(&count, array->str + ARRAY_COUNT_OFFSET, sizeof count);
    count = GINT32_TO_BE(GINT32_FROM_BE(count) + 1);
    memcpy(array->str + ARRAY_COUNT_OFFSET, &count, sizeof count);
    append_int32(array, length);
}

void array_add_null(GString *array)
{
    begin_element(array, -1);
}

void array_add_bytes(GString *array, const char *bytes, int32_t length)
{
    begin_element(array, length);
    g_string_append_len(array, bytes, length);
}

void array_add_int(GString *array, int64_t value)
{
    int64_t wire = GINT64_TO_BE(value);

    array_add_bytes(array, (const char *)&wire, sizeof wire);
}

void array_add_text(GString *array, const char *text)
{
    if (text)
        array_add_bytes(array, text, (int32_t)strlen(text));
    else
        array_add_null(array);
}

void bind_untyped_array(db_params *params, const char *name, const char *const *values)
{
    GString *literal = add_owned(params, name, false);

    g_string_append_c(literal, '{');
    for (size_t i = 0; values && values[i]; i++) {
        g_string_append(literal, i ? ",\"" : "\"");
        for (const char *at = values[i]; *at; at++) {
            if (*at == '"' || *at == '\\')
                g_string_append_c(literal, '\\');
            g_string_append_c(literal, *at);
        }
        g_string_append_c(literal, '"');
    }
    g_string_append_c(literal, '}');
}

void bind_copy(db_params *params, const char *name, const char *text)
{
    if (text)
        g_string_assign(add_owned(params, name, false), text);
    else
        bind_text(params, name, NULL);
}

static void params_seal(db_params *params)
{
    for (int i = 0; i < params->count; i++) {
        if (params->owned[i]) {
            params->values[i] = params->owned[i]->str;
            params->lengths[i] = (int)params->owned[i]->len;
        }
    }
}

static gboolean number_name(const GMatchInfo *match, GString *sql, void *names)
{
    g_autofree char *found = g_match_info_fetch(match, 0);
    guint index;

    if (found[0] != ':' || found[1] == ':') {
        g_string_append(sql, found);
        return FALSE;
    }
    if (!g_ptr_array_find_with_equal_func(names, found + 1, g_str_equal, &index)) {
        index = ((GPtrArray *)names)->len;
        g_ptr_array_add(names, g_strdup(found + 1));
    }
    g_string_append_printf(sql, "$%u", index + 1);
    return FALSE;
}

/* Comments, quoted text and casts are matched too, so that a colon in them is left alone. */
char *params_number(const char *sql, GPtrArray *names)
{
    g_autoptr(GRegex) token = g_regex_new("--.*|'[^']*'|\"[^\"]*\"|::|:[a-z][a-z_]*", G_REGEX_RAW, 0, NULL);

    return g_regex_replace_eval(token, sql, -1, 0, 0, number_name, names, NULL);
}

db_params params_arrange(db_params *params, const GPtrArray *names)
{
    db_params arranged = {.count = (int)names->len};

    params_seal(params);
    for (int i = 0; i < arranged.count; i++) {
        int at = 0;

        while (at < params->count && g_strcmp0(params->names[at], names->pdata[i]) != 0)
            at++;
        if (at == params->count)
            g_error("the parameter :%s has no value", (const char *)names->pdata[i]);
        arranged.values[i] = params->values[at];
        arranged.lengths[i] = params->lengths[at];
        arranged.formats[i] = params->formats[at];
    }
    return arranged;
}
