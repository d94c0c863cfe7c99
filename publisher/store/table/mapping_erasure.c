/* What `outbox erase` writes to a row. */
#include "store/table/mapping.h"

#include <string.h>

enum {
    MD5_DIGITS = 32
};

static bool is_in_unique_key(const struct table *table, const struct column *column)
{
    for (unsigned i = 0; i < table->unique_keys->len; i++)
        if (g_ptr_array_find(table->unique_keys->pdata[i], column, NULL))
            return true;
    return false;
}

/* A value that tells nothing but the row's id, and so differs from row to row; or NULL. */
static char *distinct_blank(const struct column *column)
{
    if (column->kind == COLUMN_TEXT)
        return g_strdup_printf("left(md5({id}::text), %d)", column->max_characters ?: MD5_DIGITS);
    if (column->kind == COLUMN_UUID)
        return g_strdup("md5({id}::text)::uuid");
    if (column->kind == COLUMN_BYTES)
        return g_strdup("decode(md5({id}::text), 'hex')");
    if (column->kind == COLUMN_INTEGER && strcmp(column->type, "smallint") != 0)
        return g_strdup_printf("~({identity} & %" G_GINT64_FORMAT ")",
                               strcmp(column->type, "bigint") == 0 ? INT64_MAX : INT32_MAX);
    return NULL;
}

/* NULL if the column's type has no such value. Text that holds a document may be checked for being JSON. */
static char *blank(const struct table *table, const struct column *column, bool is_document)
{
    char *distinct = !column->nullable && is_in_unique_key(table, column) ? distinct_blank(column) : NULL;

    if (distinct)
        return distinct;
    if (column->nullable)
        return g_strdup("NULL");
    if (column->kind & (COLUMN_JSONB | COLUMN_JSON | COLUMN_TEXT_ARRAY | (is_document ? COLUMN_TEXT : 0)))
        return g_strdup("'{}'");
    if (column->kind & (COLUMN_TEXT | COLUMN_BYTES))
        return g_strdup("''");
    if (column->kind & (COLUMN_INTEGER | COLUMN_BOOLEAN | COLUMN_XID8))
        return g_strdup("'0'");
    if (column->kind == COLUMN_UUID)
        return g_strdup("'00000000-0000-0000-0000-000000000000'");
    return column->kind == COLUMN_TIME ? g_strdup("'epoch'") : NULL;
}

/* Whether the event's id, type, topic or state is in that column. A JSON column goes whole, even if the type
 * is a member of it. */
static bool is_needed(const struct column *column, const struct column *const columns[ROLE_COUNT])
{
    for (int role = 0; role < ROLE_COUNT; role++)
        if (columns[role] == column && role != ROLE_KEY && role != ROLE_PAYLOAD && role != ROLE_HEADERS &&
            role != ROLE_ERROR_MESSAGE)
            return true;
    return column_reads(columns[ROLE_ID], column);
}

static bool is_among(const struct column *column, const GPtrArray *others)
{
    for (unsigned i = 0; i < others->len; i++)
        if (column_reads(others->pdata[i], column))
            return true;
    return false;
}

void mapping_define_erasure(GHashTable *definitions, const struct table *table,
                            const struct column *const columns[ROLE_COUNT], const GPtrArray *others)
{
    g_autoptr(GString) assignments = g_string_new("{bare:error_message} = NULL");
    g_autoptr(GString) kept = g_string_new(NULL);

    for (unsigned i = 0; i < table->columns->len; i++) {
        const struct column *column = table->columns->pdata[i];
        bool is_document =
            column_reads(columns[ROLE_PAYLOAD], column) || column_reads(columns[ROLE_HEADERS], column);
        bool is_content = is_document || column_reads(columns[ROLE_KEY], column);

        if (column == columns[ROLE_ERROR_MESSAGE] || column->is_generated ||
            !(is_content || is_among(column, others)))
            continue;
        g_autofree char *value = is_needed(column, columns) ? NULL : blank(table, column, is_document);
        g_autofree char *name = value ? sql_identifier(column->name) : sql_literal(column->name);

        if (value)
            g_string_append_printf(assignments, ", %s = %s", name, value);
        else if (is_content || !is_needed(column, columns))
            g_string_append_printf(kept, "%s%s", kept->len ? ", " : "", name);
    }
    mapping_define(definitions, "set_erased", "%s", assignments->str);
    mapping_define(definitions, "unerased_columns", "ARRAY[%s]::text[]", kept->str);
}

void mapping_define_own_erasure(GHashTable *definitions, const struct table *table)
{
    static const char *const names[] = {"payload", "payload_bytes", "headers", "message_key",
                                        "partition_key"};
    g_autoptr(GString) assignments = g_string_new("error_message = NULL");

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        const struct column *column = table_column(table, names[i]);
        g_autofree char *value = column ? blank(table, column, !g_str_has_suffix(names[i], "_key")) : NULL;

        if (!column || !column->is_generated)
            g_string_append_printf(assignments, ", %s = %s", names[i], value ?: "NULL");
    }
    mapping_define(definitions, "set_erased", "%s", assignments->str);
    mapping_define(definitions, "unerased_columns", "ARRAY[]::text[]");
}
