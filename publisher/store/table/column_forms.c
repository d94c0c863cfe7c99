#include "store/table/column_forms.h"

#include <string.h>

#define ARROW "->"

struct reading {
    const struct table *table;
    const char *option;
    const struct column_forms *forms;
    const char *at;
    const char *separators;
};

bool column_reads(const struct column *column, const struct column *stored)
{
    return column && (column == stored || (column->parts && g_ptr_array_find(column->parts, stored, NULL)));
}

static const struct column *look_up(const struct table *table, const struct sql_name *name)
{
    const struct column *exact = table_column(table, name->exact);

    return exact ? exact : table_column(table, name->folded);
}

static bool refuse_unknown(const struct reading *reading, const char *name, struct error *err)
{
    const struct table *table = reading->table;
    g_autoptr(GString) names = g_string_new(NULL);

    for (unsigned i = 0; i < table->columns->len; i++)
        g_string_append_printf(names, "%s%s", i ? ", " : "",
                               ((struct column *)table->columns->pdata[i])->name);
    error_set(err, ERROR_USAGE, "columns.%s: table %s has no column \"%s\"", reading->option, table->shown,
              name);
    return error_hint(err, "it has: %s", names->str);
}

static bool refuse_form(const struct reading *reading, struct error *err)
{
    error_set(err, ERROR_USAGE, "columns.%s is not a column's name", reading->option);
    return reading->forms->member &&
           error_hint(err, "write a member of a JSON column as body->order->id, and put a name with signs in"
                           " double quotes");
}

/* Reads a name up to an arrow, a separator or the end. */
static bool read_name(struct reading *reading, struct sql_name *name)
{
    size_t length = 0;

    for (bool quoted = false; reading->at[length]; length++) {
        const char *at = reading->at + length;

        quoted ^= *at == '"';
        if (!quoted && (g_str_has_prefix(at, ARROW) || strchr(reading->separators, *at)))
            break;
    }
    g_autofree char *step = g_strstrip(g_strndup(reading->at, length));
    const char *text = step;
    reading->at += length;
    /* SQL's ->>'name' would otherwise name a member that no row has. */
    return *step != '>' && *step != '\'' && sql_read_name(&text, "", name);
}

static const struct column *read_column(struct reading *reading, struct error *err)
{
    g_auto(sql_name) name = {0};
    bool read = read_name(reading, &name);
    const struct column *column = read ? look_up(reading->table, &name) : NULL;

    if (!read)
        refuse_form(reading, err);
    else if (!column)
        refuse_unknown(reading, name.exact, err);
    return column;
}

/* A derived column's name is recorded by migrate, so two that differ must not be spelled alike. */
static void spell(GString *spelling, const char *separator, const char *name)
{
    g_autofree char *text = strpbrk(name, ",>\"") ? sql_quoted(name) : g_strdup(name);

    g_string_append_printf(spelling, "%s%s", spelling->len ? separator : "", text);
}

static const struct column *derive(const struct reading *reading, GPtrArray *parts, char **path)
{
    struct column *column = g_new0(struct column, 1);
    GString *spelling = g_string_new(NULL);

    for (unsigned i = 0; i < parts->len; i++) {
        const struct column *part = parts->pdata[i];

        spell(spelling, ", ", part->name);
        column->nullable |= part->nullable || path;
    }
    for (char **step = path; step && *step; step++)
        spell(spelling, ARROW, *step);
    column->name = g_string_free(spelling, FALSE);
    column->kind = reading->forms->kind;
    column->type = g_strdup(column->kind == COLUMN_JSONB ? "jsonb" : "text");
    column->parts = g_ptr_array_ref(parts);
    column->path = path;
    g_ptr_array_add(reading->table->derived, column);
    return column;
}

static bool check_document(const struct reading *reading, const struct column *document, struct error *err)
{
    if (!reading->forms->member) {
        error_set(err, ERROR_USAGE, "columns.%s cannot be a member of a JSON column", reading->option);
        return error_hint(err, "only event_type, topic, key, headers, payload and header_columns can");
    }
    return document->kind & (COLUMN_JSONB | COLUMN_JSON | COLUMN_TEXT) ||
           error_set(err, ERROR_USAGE,
                     "columns.%s cannot be a member of \"%s\": it is %s, and must be jsonb, json or text",
                     reading->option, document->name, document->type);
}

static const struct column *read_member(struct reading *reading, const struct column *document,
                                        struct error *err)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();
    g_autoptr(GStrvBuilder) path = g_strv_builder_new();
    bool read = check_document(reading, document, err);

    while (read && g_str_has_prefix(reading->at, ARROW)) {
        g_auto(sql_name) name = {0};

        reading->at += strlen(ARROW);
        read = read_name(reading, &name) || refuse_form(reading, err);
        if (read)
            g_strv_builder_add(path, name.exact);
    }
    if (read && *reading->at == ',')
        read = refuse_form(reading, err);
    g_ptr_array_add(parts, (void *)document);
    return read ? derive(reading, parts, g_strv_builder_end(path)) : NULL;
}

static bool add_part(const struct reading *reading, GPtrArray *parts, const struct column *part,
                     struct error *err)
{
    if (!reading->forms->list_kinds)
        return error_set(err, ERROR_USAGE, "columns.%s takes one column, not a list", reading->option);
    if (g_str_has_prefix(reading->at, ARROW))
        return error_set(err, ERROR_USAGE, "columns.%s cannot list a member of a JSON column",
                         reading->option);
    if (!(part->kind & reading->forms->list_kinds))
        return error_set(err, ERROR_USAGE, "columns.%s cannot list \"%s\": it is %s, and must be %s",
                         reading->option, part->name, part->type, reading->forms->list_types);
    if (g_ptr_array_find(parts, part, NULL))
        return error_set(err, ERROR_USAGE, "columns.%s lists \"%s\" twice", reading->option, part->name);
    g_ptr_array_add(parts, (void *)part);
    return true;
}

static const struct column *read_list(struct reading *reading, const struct column *first, struct error *err)
{
    g_autoptr(GPtrArray) parts = g_ptr_array_new();

    for (const struct column *part = first; part && add_part(reading, parts, part, err);) {
        if (*reading->at != ',')
            return derive(reading, parts, NULL);
        reading->at++;
        part = read_column(reading, err);
    }
    return NULL;
}

/* A column whose name is the whole text wins over every other way to read it. */
static const struct column *read_whole(const struct table *table, const char **text, const char *separators)
{
    g_auto(sql_name) name = {0};
    const char *end = *text;
    const struct column *column = sql_read_name(&end, separators, &name) ? look_up(table, &name) : NULL;

    if (column)
        *text = end;
    return column;
}

const struct column *column_forms_read(const struct table *table, const char *option,
                                       const struct column_forms *forms, const char **text,
                                       const char *separators, struct error *err)
{
    g_autofree char *with_comma = g_strconcat(separators, ",", NULL);
    struct reading reading = {table, option, forms, *text, with_comma};
    const struct column *column = read_whole(table, text, separators);

    if (column)
        return column;
    column = read_column(&reading, err);
    if (column && g_str_has_prefix(reading.at, ARROW))
        column = read_member(&reading, column, err);
    else if (column && *reading.at == ',')
        column = read_list(&reading, column, err);
    *text = reading.at;
    return column;
}
