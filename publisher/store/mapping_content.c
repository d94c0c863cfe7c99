#include "store/mapping.h"

#include <string.h>

/* The hex of well-formed UTF-8 without a zero byte. convert_from would fail a whole read on anything else. */
static const char utf8_hex[] = "^(0[1-9a-f]|[1-7].|(c[2-9a-f]|d.|e0[ab].|e[1-9a-cef][89ab].|ed[89]."
                               "|(f0[9ab].|f[1-3][89ab].|f48.)[89ab].)[89ab].)*$";

char *mapping_reference(const struct column *column)
{
    g_autofree char *name = sql_identifier(column->name);

    return g_strconcat(MAPPING_ALIAS, name, NULL);
}

static char *as_text(const struct column *column)
{
    if (!column)
        return g_strdup("NULL::text");
    g_autofree char *reference = mapping_reference(column);
    return g_strconcat(reference, "::text", NULL);
}

static void define_names(GHashTable *definitions, const struct table *table, const char *topic_prefix,
                         const struct column *columns[ROLE_COUNT])
{
    const struct column *type = columns[ROLE_EVENT_TYPE] ? columns[ROLE_EVENT_TYPE] : columns[ROLE_TOPIC];
    g_autofree char *type_text = type ? as_text(type) : sql_literal(table->name);
    g_autofree char *topic = as_text(columns[ROLE_TOPIC]);
    g_autofree char *prefix = sql_literal(topic_prefix ? topic_prefix : "");

    mapping_define(definitions, "event_type", type ? "%s" : "%s::text", type_text);
    if (topic_prefix)
        mapping_define(definitions, "topic", "(%s || %s)", prefix, topic);
    else
        mapping_define(definitions, "topic", "%s", topic);
}

static void define_key(GHashTable *definitions, const struct column *id, const struct column *key)
{
    g_autofree char *id_text = as_text(id);
    g_autofree char *key_text = as_text(key);

    if (key && key->kind == COLUMN_BYTES) {
        g_autofree char *bytes = mapping_reference(key);
        g_autofree char *pattern = sql_literal(utf8_hex);

        g_free(key_text);
        key_text = g_strdup_printf("encode(%s, 'hex')", bytes);
        mapping_define(definitions, "key", "(CASE WHEN %s ~ %s THEN convert_from(%s, 'UTF8') ELSE %s END)",
                       key_text, pattern, bytes, key_text);
    } else {
        mapping_define(definitions, "key", "%s", key_text);
    }
    mapping_define(definitions, "stream", "coalesce(%s, %s)", key_text, id_text);
}

static void define_payload(GHashTable *definitions, const struct column *payload)
{
    g_autofree char *reference = mapping_reference(payload);
    bool is_bytes = payload->kind == COLUMN_BYTES;

    mapping_define(definitions, "payload", "%s", is_bytes ? "NULL::text" : reference);
    mapping_define(definitions, "payload_bytes", "%s", is_bytes ? reference : "NULL::bytea");
    mapping_define(definitions, "payload_is_json",
                   payload->kind & (COLUMN_JSONB | COLUMN_JSON) ? "true" : "false");
}

/* Reads "column" or "column:header", and appends it as two arguments of jsonb_build_object. */
static bool add_header_column(GString *members, const struct table *table, const char *item,
                              struct error *err)
{
    struct sql_name name = {0};
    struct sql_name header = {0};
    const struct column *column = NULL;
    bool read = sql_read_name(&item, ":", &name);

    if (read && *item == ':') {
        item++;
        read = sql_read_name(&item, "", &header);
    }
    if (read)
        column = roles_find_column(table, "header_columns", &name, err);
    else
        error_set(err, ERROR_USAGE,
                  "columns.header_columns must be a list such as \"tenant, TraceId:traceparent\"");
    if (column) {
        g_autofree char *label = sql_literal(header.exact ? header.exact : column->name);
        g_autofree char *value = as_text(column);

        g_string_append_printf(members, "%s%s, %s", members->len ? ", " : "", label, value);
    }
    sql_name_clear(&name);
    sql_name_clear(&header);
    return column != NULL;
}

/* Text is never cast to jsonb: one malformed row would fail every read. The publisher judges it instead. */
static void define_text_headers(GHashTable *definitions, const char *text, const char *singles)
{
    if (singles)
        mapping_define(definitions, "headers",
                       "(CASE WHEN coalesce(%s, '') ~ '^[[:space:]]*([{][[:space:]]*[}]|null)?[[:space:]]*$' "
                       "THEN %s::text"
                       " ELSE regexp_replace(%s, '[}][[:space:]]*$', ',') || substr(%s::text, 2) END)",
                       text, singles, text, singles);
    else
        mapping_define(definitions, "headers", "nullif(%s, '')", text);
    g_autofree char *headers = g_strdup(g_hash_table_lookup(definitions, "headers"));
    mapping_define(
        definitions, "correlation_id",
        "(regexp_match(%s, '\"correlation_id\"[[:space:]]*:[[:space:]]*\"?((?<=\")[^\"]*|[0-9]+)'))[1]",
        headers);
}

static void define_headers(GHashTable *definitions, const struct column *column, const char *members)
{
    g_autofree char *singles = *members ? g_strdup_printf("jsonb_build_object(%s)", members) : NULL;
    g_autofree char *whole = column ? mapping_reference(column) : NULL;
    g_autofree char *sql = NULL;

    if (column && column->kind != COLUMN_JSONB) {
        sql = as_text(column);
        define_text_headers(definitions, sql, singles);
        return;
    }
    if (whole && singles)
        sql =
            g_strdup_printf("(coalesce(nullif(%s, 'null'), '{}') || jsonb_strip_nulls(%s))", whole, singles);
    else
        sql = g_strdup(whole ? whole : singles ? singles : "NULL::jsonb");
    mapping_define(definitions, "headers", "%s", sql);
    mapping_define(definitions, "correlation_id", "(%s ->> 'correlation_id')", sql);
}

bool mapping_define_content(GHashTable *definitions, const struct table *table,
                            const struct column_settings *settings, const struct column *columns[ROLE_COUNT],
                            struct error *err)
{
    g_autoptr(GString) members = g_string_new(NULL);

    for (char **item = settings->header_columns; item && *item; item++)
        if (!add_header_column(members, table, *item, err))
            return false;
    g_autofree char *id = mapping_reference(columns[ROLE_ID]);
    mapping_define(definitions, "id", "%s", id);
    define_names(definitions, table, settings->topic_prefix, columns);
    define_key(definitions, columns[ROLE_ID], columns[ROLE_KEY]);
    define_payload(definitions, columns[ROLE_PAYLOAD]);
    define_headers(definitions, columns[ROLE_HEADERS], members->str);
    return true;
}
