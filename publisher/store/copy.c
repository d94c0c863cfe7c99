#include "store/copy.h"

#include "base/embedded.h"
#include "store/mapping.h"
#include "store/query.h"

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

static void define(struct layout *layout, const char *name, const char *definition)
{
    g_autofree char *placeholder = g_strconcat("copy_", name, NULL);
    g_autoptr(GString) sql = g_string_new(definition);

    g_string_replace(sql, MAPPING_ALIAS, "NEW.", 0);
    layout_define(layout, placeholder, sql->str);
}

/* Only jsonb goes into the copy's jsonb; any other payload keeps its bytes. */
static void define_values(struct layout *layout, GHashTable *definitions,
                          const struct column *columns[ROLE_COUNT])
{
    static const char *const same[] = {"id",      "event_type",    "topic",  "key",
                                       "payload", "payload_bytes", "headers"};
    enum column_kind payload = columns[ROLE_PAYLOAD]->kind;

    if (payload != COLUMN_JSONB && payload != COLUMN_BYTES)
        mapping_define(definitions, "payload_bytes", "convert_to(%s::text, 'UTF8')",
                       (char *)g_hash_table_lookup(definitions, "payload"));
    if (payload != COLUMN_JSONB)
        mapping_define(definitions, "payload", "NULL");
    for (size_t i = 0; i < G_N_ELEMENTS(same); i++)
        define(layout, same[i], g_hash_table_lookup(definitions, same[i]));
    for (int role = ROLE_CREATED_AT; role <= ROLE_DELIVER_AT; role++) {
        g_autofree char *time = columns[role] ? mapping_reference(columns[role]) : g_strdup("NULL");

        define(layout, role_rules[role].name, time);
    }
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
                (id->kind == COLUMN_TEXT || id->kind == columns[ROLE_ID]->kind)))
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

bool copy_define(struct layout *layout, struct db *db, const struct table *target, struct error *err)
{
    const struct database_settings *database = db_settings(db);
    g_autoptr(owned_table) source = table_describe(db, "database.copy_from", database->copy_from[0], err);

    if (!source || !check_source(source, target, err))
        return false;
    struct column_settings settings = with_defaults(source, database->columns);
    const struct column *columns[ROLE_COUNT];
    g_autoptr(GHashTable) definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    if (!roles_assign(source, &settings, columns, err) || !check_columns(target, columns, err) ||
        !mapping_define_content(definitions, source, &settings, columns, err))
        return false;

    g_autofree char *name = sql_qualified(source->schema, source->name);
    const struct column *id = target->exists ? table_column(target, "id") : columns[ROLE_ID];
    layout_define(layout, "copy_table", name);
    layout_define(layout, "id_type", id->kind == COLUMN_UUID ? "uuid" : "text");
    define_values(layout, definitions, columns);
    layout_define(layout, "copy_script", "{include:table/copy}");
    return true;
}

bool copy_check_installed(const struct layout *layout, struct db *db, const struct table *target,
                          struct error *err)
{
    if (!db_settings(db)->copy_from)
        return true;
    g_autofree char *sql = layout_expand(layout, embedded_text("sql/table/copies.sql"));
    g_autoptr(PGresult) result = db_query_text(db, sql, NULL, err);

    if (!result || result_bool(result, 0, 0))
        return result != NULL;
    error_set(err, ERROR_FAILED, "no trigger copies the rows of database.copy_from into %s", target->shown);
    return error_hint(
        err, "run `outbox migrate`, or `outbox migrate --print` to get the SQL for your own migrations");
}
