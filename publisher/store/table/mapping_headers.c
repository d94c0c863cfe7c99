/* The placeholders {headers} and {correlation_id}. */
#include "encode/headers.h"
#include "encode/json_text.h"
#include "store/table/column_forms.h"
#include "store/table/mapping.h"

#include <string.h>

#define SPACES "[[:space:]]*"

/* What columns.header_columns adds, as the arguments of a JSON object and of a JSON array. */
struct singles {
    GString *members;
    GString *entries;
    GString *faults; /* the WHEN clauses under which the row cannot be read */
    GPtrArray *columns;
};

G_GNUC_PRINTF(3, 4)
static void add_fault(GString *faults, const char *condition, const char *format, ...)
{
    g_autoptr(GString) reason = g_string_new(HEADERS_UNREADABLE);
    g_autoptr(GString) json = g_string_new(NULL);
    va_list arguments;

    va_start(arguments, format);
    g_string_append_vprintf(reason, format, arguments);
    va_end(arguments);
    json_append_quoted(json, reason->str, reason->len);

    g_autofree char *literal = sql_literal(json->str);
    g_autofree char *clause = g_strdup_printf(" WHEN %s THEN %s", condition, literal);
    if (!strstr(faults->str, clause))
        g_string_append(faults, clause);
}

static void guard_document(GString *faults, const struct column *column)
{
    const struct column *document = column && column->path ? column->parts->pdata[0] : NULL;

    if (!document || document->kind == COLUMN_JSONB)
        return;
    g_autofree char *text = mapping_text(document);
    g_autofree char *condition =
        g_strdup_printf("%s <> '' AND {own:json_member}(%s, '{}') IS NULL", text, text);
    add_fault(faults, condition, "column \"%s\" is not JSON that PostgreSQL can read", document->name);
}

/* A payload that is absent, unlike one that is null, must not pass for a tombstone. */
static void guard_payload(GString *faults, const struct column *payload)
{
    if (!payload->path)
        return;
    g_autofree char *document = mapping_reference(payload->parts->pdata[0]);
    g_autofree char *member = mapping_member(payload);
    g_autofree char *condition = g_strdup_printf("%s IS NOT NULL AND %s IS NULL", document, member);
    add_fault(faults, condition, "the row has no %s, which is the payload", payload->name);
}

/* Reads "column" or "column:header". A member's header has the member's name unless it is given one. */
static bool add_single(struct singles *singles, const struct table *table, const char *item,
                       struct error *err)
{
    static const struct column_forms forms = {.member = true, .kind = COLUMN_TEXT};
    const struct column *column = column_forms_read(table, "header_columns", &forms, &item, ":", err);
    g_auto(sql_name) header = {0};

    if (!column)
        return false;
    if (*item++ == ':' && !sql_read_name(&item, "", &header))
        return error_set(err, ERROR_USAGE,
                         "columns.header_columns must be a list such as \"tenant, TraceId:traceparent\"");
    g_ptr_array_add(singles->columns, (void *)column);
    const char *name = column->path ? column->path[g_strv_length(column->path) - 1] : column->name;
    g_autofree char *label = sql_literal(header.exact ? header.exact : name);
    g_autofree char *value = mapping_text(column);
    const char *comma = singles->members->len ? ", " : "";

    g_string_append_printf(singles->members, "%s%s, %s", comma, label, value);
    g_string_append_printf(singles->entries, "%sjsonb_build_object('key', %s, 'value', %s)", comma, label,
                           value);
    guard_document(singles->faults, column);
    return true;
}

static char *pair_arrays(GString *faults, const struct column *names, const struct column *values)
{
    g_autofree char *first = mapping_reference(names);
    g_autofree char *second = mapping_reference(values);
    g_autofree char *condition =
        g_strdup_printf("coalesce(cardinality(%s), 0) <> coalesce(cardinality(%s), 0)", first, second);

    add_fault(faults, condition, "columns \"%s\" and \"%s\" differ in length", names->name, values->name);
    return g_strdup_printf("{own:pair_headers}(%s::text[], %s::text[])", first, second);
}

/* columns.headers as jsonb if that is its kind, and else as text. */
static char *whole_headers(GString *faults, const struct column *column)
{
    if (column_is_list(column))
        return pair_arrays(faults, column->parts->pdata[0], column->parts->pdata[1]);
    if (column->kind == COLUMN_JSONB && !column->path)
        return mapping_reference(column);

    g_autofree char *text = mapping_text(column);
    guard_document(faults, column);
    return g_strdup_printf(column->path ? "{own:as_jsonb}(nullif(%s, ''))" : "%s", text);
}

/* Text is never cast to jsonb: one malformed row would fail every read. The publisher judges it instead. */
static char *join_text(const char *text, const struct singles *singles)
{
    if (!singles->members->len)
        return g_strdup_printf("nullif(%s, '')", text);
    g_autofree char *object = g_strdup_printf("jsonb_build_object(%s)::text", singles->members->str);
    return g_strdup_printf("(CASE WHEN coalesce(%s, '') ~ '^" SPACES "([{]" SPACES "[}]|[[]" SPACES
                           "[]]|null)?" SPACES "$' THEN %s"
                           " WHEN %s ~ '^" SPACES "[[]'"
                           " THEN regexp_replace(%s, '[]]" SPACES
                           "$', ',') || substr(jsonb_build_array(%s)::text, 2)"
                           " ELSE regexp_replace(%s, '[}]" SPACES "$', ',') || substr(%s, 2) END)",
                           text, object, text, text, singles->entries->str, text, object);
}

static char *join_jsonb(const char *whole, const struct singles *singles)
{
    if (!singles->members->len)
        return g_strdup(whole ? whole : "NULL::jsonb");
    if (!whole)
        return g_strdup_printf("jsonb_build_object(%s)", singles->members->str);
    return g_strdup_printf(
        "(CASE jsonb_typeof(%s) WHEN 'array' THEN %s || jsonb_build_array(%s)"
        " ELSE coalesce(nullif(%s, 'null'), '{}') || jsonb_strip_nulls(jsonb_build_object(%s)) END)",
        whole, whole, singles->entries->str, whole, singles->members->str);
}

void mapping_define_correlation_id(GHashTable *definitions, const char *headers, bool is_text)
{
    static const char in_array[] =
        "(SELECT h.entry ->> 'value' FROM json_array_elements(%s) WITH ORDINALITY AS h (entry, n)"
        " WHERE h.entry ->> 'key' = 'correlation_id' ORDER BY h.n DESC LIMIT 1)";
    g_autofree char *array =
        g_strdup_printf(is_text ? "{own:json_member}(%s, '{}')" : "to_json(%s)", headers);
    g_autofree char *entry = g_strdup_printf(in_array, array);

    if (is_text)
        mapping_define(definitions, "correlation_id",
                       "(CASE WHEN %s ~ '^" SPACES "[[]' THEN %s ELSE (regexp_match(%s,"
                       " '\"correlation_id\"" SPACES ":" SPACES "\"?((?<=\")[^\"]*|[0-9]+)'))[1] END)",
                       headers, entry, headers);
    else
        mapping_define(definitions, "correlation_id",
                       "(CASE WHEN %s -> 0 -> 'key' IS NOT NULL THEN %s ELSE %s ->> 'correlation_id' END)",
                       headers, entry, headers);
}

/* A row whose columns cannot be read as mapped fails alone, and is never sent with a part left out: its
 * {headers} is the reason, which the publisher refuses like any other malformed headers. */
bool mapping_define_headers(GHashTable *definitions, const struct table *table,
                            const struct column_settings *settings, const struct column *columns[ROLE_COUNT],
                            struct error *err)
{
    g_autoptr(GString) members = g_string_new(NULL);
    g_autoptr(GString) entries = g_string_new(NULL);
    g_autoptr(GString) faults = g_string_new(NULL);
    g_autoptr(GPtrArray) header_columns = g_ptr_array_new();
    struct singles singles = {members, entries, faults, header_columns};
    const struct column *column = columns[ROLE_HEADERS];

    for (char **item = settings->header_columns; item && *item; item++)
        if (!add_single(&singles, table, *item, err))
            return false;
    for (int role = ROLE_EVENT_TYPE; role <= ROLE_PAYLOAD; role++)
        guard_document(faults, columns[role]);
    guard_payload(faults, columns[ROLE_PAYLOAD]);

    bool is_text = column && column->kind != COLUMN_JSONB;
    g_autofree char *whole = column ? whole_headers(faults, column) : NULL;
    g_autofree char *sql = is_text ? join_text(whole, &singles) : join_jsonb(whole, &singles);
    if (faults->len)
        mapping_define(definitions, "headers", "(CASE%s ELSE %s END)", faults->str, sql);
    else
        mapping_define(definitions, "headers", "%s", sql);
    mapping_define_correlation_id(definitions, sql, is_text);
    mapping_define_erasure(definitions, table, columns, header_columns);
    return true;
}
