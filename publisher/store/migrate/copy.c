#include "store/migrate/copy.h"

#include "store/query.h"
#include "store/table/mapping.h"

#include <string.h>

const struct column_settings copy_defaults = {
    .id = "id",
    .event_type = "type",
    .topic = "aggregatetype",
    .topic_prefix = "outbox.event.",
    .key = "aggregateid",
    .payload = "payload",
};

/* Where the settings are silent, Debezium's name holds if the table has such a column. */
static struct column_settings with_defaults(const struct table *source, struct column_settings settings)
{
    for (int role = 0; role < ROLE_COUNT; role++) {
        char **name = &G_STRUCT_MEMBER(char *, &settings, role_rules[role].offset);
        char *fallback = G_STRUCT_MEMBER(char *, &copy_defaults, role_rules[role].offset);

        if (*name || !fallback ||
            !(table_column(source, fallback) || role == ROLE_ID || role == ROLE_PAYLOAD))
            continue;
        *name = fallback;
        if (role == ROLE_TOPIC && !settings.topic_prefix)
            settings.topic_prefix = copy_defaults.topic_prefix;
    }
    return settings;
}

/* The definition as a string constant, on one line and over a trigger's NEW. */
static char *over_new(const struct layout *layout, GHashTable *definitions, const char *name)
{
    g_autoptr(GString) text = g_string_new(g_hash_table_lookup(definitions, name));

    g_string_replace(text, MAPPING_ALIAS, "NEW.", 0);
    g_autofree char *sql = layout_expand(layout, text->str);
    return sql_literal(g_strdelimit(sql, "\n", ' '));
}

/* The values that sql/sources/function.sql reads after the id. Only jsonb goes into the copy's jsonb; any
 * other payload keeps its bytes. */
static void define_content(GHashTable *definitions, const struct column *columns[ROLE_COUNT])
{
    enum column_kind kind = columns[ROLE_PAYLOAD]->kind;
    const char *payload = g_hash_table_lookup(definitions, "payload");
    const struct column *created = columns[ROLE_CREATED_AT];
    const struct column *deliver = columns[ROLE_DELIVER_AT];
    g_autofree char *created_at = created ? mapping_reference(created) : g_strdup("NULL");
    g_autofree char *deliver_at = deliver ? mapping_reference(deliver) : g_strdup("NULL");

    if (kind != COLUMN_JSONB && kind != COLUMN_BYTES)
        mapping_define(definitions, "payload_bytes", "convert_to(%s::text, 'UTF8')", payload);
    mapping_define(definitions, "content",
                   "left(coalesce(%s, ''), 500), left(%s, 500), %s, %s, %s, coalesce(%s, '{}'),"
                   " coalesce(%s, now()), %s",
                   (char *)g_hash_table_lookup(definitions, "event_type"),
                   (char *)g_hash_table_lookup(definitions, "topic"),
                   (char *)g_hash_table_lookup(definitions, "key"), kind == COLUMN_JSONB ? payload : "NULL",
                   (char *)g_hash_table_lookup(definitions, "payload_bytes"),
                   (char *)g_hash_table_lookup(definitions, "headers"), created_at, deliver_at);
}

static bool check_columns(const struct table *target, const struct column *columns[ROLE_COUNT],
                          struct error *err)
{
    const struct column *id = table_column(target, "id");

    for (int role = 0; role < ROLE_COUNT; role++)
        if (role_rules[role].written && columns[role])
            return error_set(err, ERROR_USAGE,
                             "columns.%s has no use with database.copy_from, which is only read",
                             role_rules[role].name);
    if (columns[ROLE_HEADERS] && columns[ROLE_HEADERS]->kind != COLUMN_JSONB)
        return error_set(err, ERROR_USAGE, "with database.copy_from, columns.headers must be jsonb");
    if (!id || (table_column(target, "payload")->nullable &&
                (id->kind == COLUMN_TEXT || (id->kind & columns[ROLE_ID]->kind) == COLUMN_UUID)))
        return true;
    error_set(err, ERROR_USAGE, "table %s cannot hold the rows of database.copy_from", target->shown);
    return error_hint(err, "name a table that does not exist yet in database.table");
}

static bool check_source(const struct table *source, const struct table *target, struct error *err)
{
    if (!source->exists)
        return table_missing(source, err) || error_hint(err, "check database.copy_from");
    if (strcmp(source->schema, target->schema) != 0 || strcmp(source->name, target->name) != 0)
        return true;
    error_set(err, ERROR_USAGE, "database.copy_from and database.table are both %s", source->shown);
    return error_hint(err, "name a table that does not exist yet in database.table");
}

/* A renamed column still answers to the name that its source was migrated with. Otherwise a migrate with
 * unchanged settings would take a renamed key or topic for one that the table never had. */
static bool add_former_names(const struct layout *layout, struct db *db, struct table *source,
                             struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "schema", source->schema);
    bind_text(&params, "table", source->name);
    g_autoptr(pg_result) renamed =
        layout_query(layout, db_connection(db), "{include:sources/renamed}", &params, err);
    if (!renamed) /* or nothing is recorded yet */
        return strcmp(err->code, "42P01") == 0 || strcmp(err->code, "42703") == 0;
    for (int row = 0; row < result_rows(renamed); row++) {
        const struct column *present = table_column(source, result_text(renamed, row, 1));

        if (!present)
            continue;
        struct column *former = g_memdup2(present, sizeof *present);
        former->name = g_strdup(result_text(renamed, row, 0));
        former->type = g_strdup(present->type);
        g_ptr_array_add(source->columns, former);
    }
    return true;
}

/* Appends the table to `sources`, as an element of the array that sql/sources/install.sql takes. */
static bool add_source(GString *sources, struct layout *layout, struct db *db, const struct table *target,
                       const char *option_value, struct error *err)
{
    g_autoptr(owned_table) source =
        table_describe(db_connection(db), "database.copy_from", option_value, err);

    if (!source || !check_source(source, target, err) || !add_former_names(layout, db, source, err))
        return false;
    struct column_settings settings = with_defaults(source, db_settings(db)->columns);
    const struct column *columns[ROLE_COUNT];
    g_autoptr(GHashTable) definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!roles_assign(source, &settings, columns, err) || !check_columns(target, columns, err) ||
        !mapping_define_content(definitions, source, &settings, columns, err))
        return false;
    if (columns[ROLE_ID]->kind != COLUMN_UUID)
        layout_define(layout, "id_type", "text");
    define_content(definitions, columns);

    g_autofree char *schema = sql_literal(source->schema);
    g_autofree char *name = sql_literal(source->name);
    g_autofree char *id = over_new(layout, definitions, "id");
    g_autofree char *content = over_new(layout, definitions, "content");
    g_string_append_printf(
        sources, "\n        || jsonb_build_object('schema', %s, 'name', %s, 'id', %s, 'content', %s)", schema,
        name, id, content);
    return true;
}

bool copy_define(struct layout *layout, struct db *db, const struct table *target, struct error *err)
{
    g_autoptr(GString) sources = g_string_new("'[]'::jsonb");

    for (char **name = db_settings(db)->copy_from; name && *name; name++)
        if (!add_source(sources, layout, db, target, *name, err))
            return false;
    layout_define(layout, "copy_sources", sources->str);
    layout_define(layout, "copy_script", "{include:sources/add}");
    return true;
}
