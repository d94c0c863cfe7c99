#include "store/table/table.h"

#include "base/embedded.h"
#include "pg/connection.h"

#include <string.h>

/* Of sql/table/describe.sql. */
enum {
    AT_SCHEMA,
    AT_NAME,
    AT_DATABASE,
    AT_EXISTS,
    AT_IS_PLAIN,
    AT_HIDES_ROWS,
    AT_SEQUENCE,
    AT_COLUMN,
    AT_TYPE,
    AT_BASE_TYPE,
    AT_CATEGORY,
    AT_MAX_CHARACTERS,
    AT_NULLABLE,
    AT_IS_GENERATED,
    AT_UNIQUE_KEYS,
};

static enum column_kind kind_of(const char *base_type, const char *category)
{
    static const struct {
        const char *type;
        enum column_kind kind;
    } kinds[] = {
        {"uuid", COLUMN_UUID},           {"int2", COLUMN_INTEGER}, {"int4", COLUMN_INTEGER},
        {"int8", COLUMN_INTEGER},        {"bool", COLUMN_BOOLEAN}, {"timestamp", COLUMN_TIME},
        {"timestamptz", COLUMN_TIME},    {"jsonb", COLUMN_JSONB},  {"json", COLUMN_JSON},
        {"bytea", COLUMN_BYTES},         {"xid8", COLUMN_XID8},    {"_text", COLUMN_TEXT_ARRAY},
        {"_varchar", COLUMN_TEXT_ARRAY},
    };

    if (*category == 'S' || *category == 'E')
        return *category == 'S' ? COLUMN_TEXT : COLUMN_ENUM;
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++)
        if (strcmp(base_type, kinds[i].type) == 0)
            return kinds[i].kind;
    return COLUMN_OTHER;
}

static void column_free(void *pointer)
{
    struct column *column = pointer;

    g_free(column->name);
    g_free(column->type);
    g_clear_pointer(&column->parts, g_ptr_array_unref);
    g_strfreev(column->path);
    g_free(column);
}

static struct table *table_new(const char *schema, const char *name)
{
    struct table *table = g_new0(struct table, 1);

    table->schema = g_strdup(schema);
    table->name = g_strdup(name);
    table->shown = g_strdup_printf("\"%s.%s\"", schema, name);
    table->columns = g_ptr_array_new_with_free_func(column_free);
    table->derived = g_ptr_array_new_with_free_func(column_free);
    table->unique_keys = g_ptr_array_new_with_free_func((GDestroyNotify)g_ptr_array_unref);
    return table;
}

static void add_column(struct table *table, const pg_result *result, int row)
{
    struct column *column = g_new0(struct column, 1);

    column->name = g_strdup(result_text(result, row, AT_COLUMN));
    column->type = g_strdup(result_text(result, row, AT_TYPE));
    column->kind = kind_of(result_text(result, row, AT_BASE_TYPE), result_text(result, row, AT_CATEGORY));
    column->max_characters = (int)result_int(result, row, AT_MAX_CHARACTERS);
    column->nullable = result_bool(result, row, AT_NULLABLE);
    column->is_generated = result_bool(result, row, AT_IS_GENERATED);
    g_ptr_array_add(table->columns, column);
    if (!table->sequence)
        table->sequence = g_strdup(result_text(result, row, AT_SEQUENCE));
}

/* `places` holds indexes into the table's columns, with spaces between them. */
static void add_unique_key(struct table *table, const char *places)
{
    g_auto(GStrv) numbers = g_strsplit(places, " ", -1);
    GPtrArray *key = g_ptr_array_new();

    for (char **number = numbers; *number; number++) {
        struct column *column = table->columns->pdata[g_ascii_strtoll(*number, NULL, 10)];

        column->unique |= !numbers[1];
        g_ptr_array_add(key, column);
    }
    g_ptr_array_add(table->unique_keys, key);
}

static struct table *look_up(struct connection *connection, const struct sql_name *schema,
                             const struct sql_name *name, struct error *err)
{
    static const char path[] = "sql/table/describe.sql";
    g_auto(db_params) params = {0};

    bind_text(&params, "schema", schema->exact);
    bind_text(&params, "folded_schema", schema->folded);
    bind_text(&params, "table", name->exact);
    bind_text(&params, "folded_table", name->folded);
    if (!connection_is_prepared(connection, path) &&
        !connection_prepare(connection, path, embedded_text(path), err))
        return NULL;
    g_autoptr(pg_result) result = connection_run(connection, path, &params, NULL, err);
    if (!result)
        return NULL;

    struct table *table = table_new(result_text(result, 0, AT_SCHEMA), result_text(result, 0, AT_NAME));
    table->database = g_strdup(result_text(result, 0, AT_DATABASE));
    table->exists = result_bool(result, 0, AT_EXISTS);
    table->is_plain = result_bool(result, 0, AT_IS_PLAIN);
    table->hides_rows = result_bool(result, 0, AT_HIDES_ROWS);
    for (int row = 0; row < result_rows(result) && result_text(result, row, AT_COLUMN); row++)
        add_column(table, result, row);

    g_auto(GStrv) keys = g_strsplit(result_text(result, 0, AT_UNIQUE_KEYS), ",", -1);
    for (char **key = keys; *key; key++)
        add_unique_key(table, *key);
    return table;
}

static bool split_name(const char *text, struct sql_name *schema, struct sql_name *name)
{
    if (!g_utf8_validate(text, -1, NULL) || !sql_read_name(&text, ".", name))
        return false;
    if (*text) {
        *schema = *name;
        *name = (struct sql_name){0};
        text++;
        if (!sql_read_name(&text, ".", name) || *text || strlen(schema->exact) > SQL_NAME_BYTES)
            return false;
    }
    return strlen(name->exact) <= SQL_NAME_BYTES;
}

struct table *table_describe(struct connection *connection, const char *option, const char *name,
                             struct error *err)
{
    g_auto(sql_name) schema_part = {0};
    g_auto(sql_name) name_part = {0};

    if (!split_name(name, &schema_part, &name_part)) {
        error_set(err, ERROR_USAGE, "%s is not a table's name: %s", option, name);
        error_hint(
            err,
            "write table or schema.table, each of at most %d bytes, and in double quotes if it has a dot",
            SQL_NAME_BYTES);
        return NULL;
    }
    if (connection)
        return look_up(connection, &schema_part, &name_part, err);
    return table_new(schema_part.folded ? schema_part.folded : "public", name_part.folded);
}

void table_free(struct table *table)
{
    if (!table)
        return;
    g_free(table->schema);
    g_free(table->name);
    g_free(table->shown);
    g_free(table->database);
    g_free(table->sequence);
    g_ptr_array_unref(table->derived);
    g_ptr_array_unref(table->unique_keys);
    g_ptr_array_unref(table->columns);
    g_free(table);
}

const struct column *table_column(const struct table *table, const char *name)
{
    for (unsigned i = 0; i < table->columns->len; i++) {
        const struct column *column = table->columns->pdata[i];

        if (strcmp(column->name, name) == 0)
            return column;
    }
    return NULL;
}

bool table_is_append_only(const struct table *table)
{
    return !table->is_plain && table->sequence && table_column(table, "outbox_segment");
}

bool table_missing(const struct table *table, struct error *err)
{
    return error_set(err, ERROR_FAILED, "table %s does not exist in database \"%s\"", table->shown,
                     table->database);
}
