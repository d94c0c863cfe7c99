#include "store/table/mapping.h"

#include "encode/key.h"

/* The hex of well-formed UTF-8 without a zero byte. convert_from would fail a whole read on anything else. */
static const char utf8_hex[] = "^(0[1-9a-f]|[1-7].|(c[2-9a-f]|d.|e0[ab].|e[1-9a-cef][89ab].|ed[89]."
                               "|(f0[9ab].|f[1-3][89ab].|f48.)[89ab].)[89ab].)*$";

static char *stored_reference(const struct column *column)
{
    g_autofree char *name = sql_identifier(column->name);

    return g_strconcat(MAPPING_ALIAS, name, NULL);
}

/* No row can fail this, as it stands in indexes and triggers: only jsonb is known to be well-formed, and json
 * may hold what PostgreSQL cannot take apart, such as \u0000. */
char *mapping_member(const struct column *column)
{
    const struct column *document = column->parts->pdata[0];
    g_autofree char *reference = stored_reference(document);
    g_autoptr(GString) path = g_string_new(NULL);

    for (char **step = column->path; *step; step++) {
        g_autofree char *literal = sql_literal(*step);

        g_string_append_printf(path, "%s%s", path->len ? ", " : "", literal);
    }
    return g_strdup_printf(document->kind == COLUMN_JSONB ? "(%s #> ARRAY[%s])"
                                                          : "{own:json_member}(%s::text, ARRAY[%s])",
                           reference, path->str);
}

/* The collation is named because the columns' own may conflict. */
static char *joined(const GPtrArray *parts)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    for (unsigned i = 0; i < parts->len; i++) {
        const struct column *part = parts->pdata[i];
        g_autofree char *reference = stored_reference(part);

        g_string_append(sql, i ? " || ':' || " : "");
        g_string_append_printf(sql, part->kind == COLUMN_TIME ? "{own:time_text}(%s)" : "%s::text",
                               reference);
    }
    return g_strdup_printf("((%s) COLLATE \"default\")", sql->str);
}

char *mapping_reference(const struct column *column)
{
    if (!column->path)
        return column->parts ? joined(column->parts) : stored_reference(column);
    g_autofree char *member = mapping_member(column);
    return g_strdup_printf("(%s #>> '{}')", member);
}

char *mapping_text(const struct column *column)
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
    g_autofree char *type_text = type ? mapping_text(type) : sql_literal(table->name);
    g_autofree char *topic = mapping_text(columns[ROLE_TOPIC]);
    g_autofree char *prefix = sql_literal(topic_prefix ? topic_prefix : "");

    mapping_define(definitions, "event_type", type ? "%s" : "%s::text", type_text);
    if (topic_prefix)
        mapping_define(definitions, "topic", "(%s || %s)", prefix, topic);
    else
        mapping_define(definitions, "topic", "%s", topic);
}

/* As bytes, no two keys have the same text, so key_decode can undo it. As text, "ff" may be either. */
static void define_bytea_key(GHashTable *definitions, const char *bytes, const char *hex,
                             enum key_format format)
{
    g_autofree char *pattern = sql_literal(utf8_hex);
    g_autofree char *prefix = sql_literal(KEY_HEX_PREFIX);

    if (format == KEY_FORMAT_BYTES)
        mapping_define(definitions, "key",
                       "(CASE WHEN %s ~ %s AND position(convert_to(%s, 'UTF8') IN %s) <> 1"
                       " THEN convert_from(%s, 'UTF8') ELSE %s || %s END)",
                       hex, pattern, prefix, bytes, bytes, prefix, hex);
    else
        mapping_define(definitions, "key", "(CASE WHEN %s ~ %s THEN convert_from(%s, 'UTF8') ELSE %s END)",
                       hex, pattern, bytes, hex);
}

/* An index is built on {stream}, so for settings that migrate has recorded it must never change. */
static void define_key(GHashTable *definitions, const struct column *id, const struct column *key,
                       enum key_format format)
{
    g_autofree char *id_text = mapping_text(id);
    g_autofree char *bytes = key && key->kind == COLUMN_BYTES ? mapping_reference(key) : NULL;
    g_autofree char *key_text = bytes ? g_strdup_printf("encode(%s, 'hex')", bytes) : mapping_text(key);

    if (bytes)
        define_bytea_key(definitions, bytes, key_text, format);
    else
        mapping_define(definitions, "key", "%s", key_text);
    mapping_define(definitions, "stream", "coalesce(%s, %s)", key_text, id_text);
}

/* A row that lacks the member fails (see mapping_define_headers). It shows the whole column instead, and a
 * copy of it keeps that. */
static char *payload_member(const struct column *payload)
{
    const struct column *document = payload->parts->pdata[0];
    g_autofree char *member = mapping_member(payload);
    g_autofree char *whole = mapping_text(document);

    return g_strdup_printf("(coalesce(%s, %s(%s)) #>> '{}')", member,
                           document->kind == COLUMN_JSONB ? "to_jsonb" : "to_json", whole);
}

static void define_payload(GHashTable *definitions, const struct column *payload)
{
    g_autofree char *reference = payload->path ? payload_member(payload) : mapping_reference(payload);
    bool is_bytes = payload->kind == COLUMN_BYTES;

    mapping_define(definitions, "payload", "%s", is_bytes ? "NULL::text" : reference);
    mapping_define(definitions, "payload_bytes", "%s", is_bytes ? reference : "NULL::bytea");
    mapping_define(definitions, "payload_is_json",
                   payload->kind & (COLUMN_JSONB | COLUMN_JSON) ? "true" : "false");
}

bool mapping_define_content(GHashTable *definitions, const struct table *table,
                            const struct column_settings *settings, const struct column *columns[ROLE_COUNT],
                            struct error *err)
{
    g_autofree char *id = mapping_reference(columns[ROLE_ID]);

    mapping_define(definitions, "id", "%s", id);
    define_names(definitions, table, settings->topic_prefix, columns);
    define_key(definitions, columns[ROLE_ID], columns[ROLE_KEY], settings->key_format);
    define_payload(definitions, columns[ROLE_PAYLOAD]);
    return mapping_define_headers(definitions, table, settings, columns, err);
}
