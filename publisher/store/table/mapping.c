#include "store/table/mapping.h"

#include <string.h>

#define ROW MAPPING_ALIAS

const char *const mapping_status_names[4] = {"pending", "processed", "failed", "cancelled"};

void mapping_define(GHashTable *definitions, const char *name, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_hash_table_insert(definitions, g_strdup(name), g_strdup_vprintf(format, arguments));
    va_end(arguments);
}

/* A joined id needs an index of ours. Any other has the table's own, so the migration is given the name of an
 * index that is there, and builds none. */
static void define_id_index(GHashTable *definitions, bool is_joined)
{
    const char *index = is_joined ? "joined_id" : "order";

    mapping_define(definitions, "name:id_index", "{name:%s}", index);
    mapping_define(definitions, "text:id_index", "{text:%s}", index);
    mapping_define(definitions, "own:id_index", "{own:%s}", index);
}

void mapping_define_own(GHashTable *definitions, const struct table *table)
{
    static const char *const own[][2] = {
        {"key", "coalesce(" ROW "message_key, " ROW "partition_key::text)"},
        {"stream", "coalesce(" ROW "message_key, " ROW "partition_key::text, " ROW "id::text)"},
        {"payload_bytes", ROW "payload_bytes"},
        {"payload_is_json", "true"},
        {"set_pending", "status = 0, processed_at = NULL"},
        {"set_processed", "status = 1, processed_at = now()"},
        {"set_failed", "status = 2"},
        {"set_cancelled", "status = 3, processed_at = now()"},
        {"set_status", "status = x.status, processed_at = CASE WHEN x.status IN (1, 3) THEN now() END"},
        {"tidy_status", ""},
        {"status_columns", "status"},
        {"routing_columns", "id, event_type, topic, message_key, partition_key"},
        {"insert_order", ROW "created_at, " ROW "ctid"},
        {"added_columns",
         "ADD COLUMN IF NOT EXISTS message_key text, ADD COLUMN IF NOT EXISTS payload_bytes bytea,"
         " ADD COLUMN IF NOT EXISTS deliver_at timestamptz"},
        {"mapping", ""},
    };

    for (int role = 0; role < ROLE_COUNT; role++)
        mapping_define(definitions, role_rules[role].name, ROW "%s", role_rules[role].name);
    for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
        mapping_define(definitions, own[i][0], "%s", own[i][1]);
    mapping_define_correlation_id(definitions, ROW "headers", false);
    mapping_define_own_erasure(definitions, table);
    define_id_index(definitions, false);
}

char *const *mapping_values(const struct column_settings *settings, const struct column *status,
                            enum event_status which)
{
    static char *const of_boolean[4][2] = {{"false"}, {"true"}};
    static char *const none[] = {NULL};

    if (status && status->kind == COLUMN_BOOLEAN && !settings->values[EVENT_PENDING] &&
        !settings->values[EVENT_PROCESSED] && !settings->values[which])
        return of_boolean[which];
    return settings->values[which] ? settings->values[which] : none;
}

/* The user's done-marker. What it cannot say, failed or cancelled, is kept in the column outbox_status. */
struct marker {
    char *column;       /* NULL if processed_at is the marker */
    char *processed_at; /* like `column`, without an alias */
    char *first[4];     /* by status: the literal to write, or NULL */
    char *all[4];       /* every literal that means it */
};

static void marker_clear(struct marker *marker)
{
    g_free(marker->column);
    g_free(marker->processed_at);
    for (size_t i = 0; i < G_N_ELEMENTS(marker->all); i++) {
        g_free(marker->first[i]);
        g_free(marker->all[i]);
    }
}

static void read_values(struct marker *marker, enum event_status which, char *const *list)
{
    g_auto(GStrv) values = g_strdupv((char **)list);

    for (char **value = values; *value; value++) {
        g_autofree char *plain = *value;

        *value = sql_literal(plain);
    }
    marker->first[which] = g_strdup(values[0]);
    marker->all[which] = values[0] ? g_strjoinv(", ", values) : NULL;
}

static void define_status(GHashTable *definitions, const struct marker *marker)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    if (marker->column)
        g_string_printf(sql, ROW "%s IN (%s)", marker->column, marker->all[EVENT_PROCESSED]);
    else
        g_string_printf(sql, ROW "%s IS NOT NULL", marker->processed_at);
    g_string_append(sql, " THEN CASE " ROW "outbox_status WHEN 3 THEN 3 ELSE 1 END");
    for (int which = EVENT_FAILED; which <= EVENT_CANCELLED; which++)
        if (marker->all[which])
            g_string_append_printf(sql, " WHEN " ROW "%s IN (%s) THEN %d", marker->column, marker->all[which],
                                   which);
    mapping_define(definitions, "status", "(CASE WHEN %s WHEN " ROW "outbox_status = 2 THEN 2 ELSE 0 END)",
                   sql->str);
    mapping_define(definitions, "status_columns", "%s, outbox_status",
                   marker->column ? marker->column : marker->processed_at);
    mapping_define(definitions, "tidy_status",
                   ", outbox_status = CASE WHEN e.outbox_status = {status} THEN e.outbox_status END");
}

/* To a marker with no value for them, a failed event is still pending and a cancelled one is done. */
static const char *value_for(const struct marker *marker, enum event_status which)
{
    return marker->first[which] ?: marker->first[which == EVENT_CANCELLED ? EVENT_PROCESSED : EVENT_PENDING];
}

static void define_any_assignment(GHashTable *definitions, const struct marker *marker)
{
    g_autoptr(GString) sql = g_string_new(NULL);

    g_string_printf(sql, "outbox_status = CASE WHEN x.status IN (%d, %d) THEN x.status END, ",
                    marker->first[EVENT_FAILED] ? -1 : EVENT_FAILED,
                    marker->first[EVENT_CANCELLED] ? -1 : EVENT_CANCELLED);
    if (marker->column) {
        g_string_append_printf(sql, "%s = CASE nullif(x.status, {status})", marker->column);
        for (enum event_status which = 0; which <= EVENT_CANCELLED; which++)
            g_string_append_printf(sql, " WHEN %d THEN %s", which, value_for(marker, which));
        g_string_append_printf(sql, " ELSE " ROW "%s END, ", marker->column);
    }
    mapping_define(definitions, "set_status", "%s%s = CASE WHEN x.status IN (1, 3) THEN now() END", sql->str,
                   marker->processed_at);
}

static void define_assignment(GHashTable *definitions, const struct marker *marker, enum event_status which)
{
    g_autofree char *name = g_strconcat("set_", mapping_status_names[which], NULL);
    g_autoptr(GString) sql = g_string_new(NULL);
    bool finished = which == EVENT_PROCESSED || which == EVENT_CANCELLED;
    const char *value = marker->first[which];

    if (which > EVENT_PROCESSED && !value)
        g_string_printf(sql, "outbox_status = %d", which);
    else
        g_string_assign(sql, "outbox_status = NULL");
    if (marker->column)
        g_string_append_printf(sql, ", %s = %s", marker->column, value_for(marker, which));
    mapping_define(definitions, name, "%s, %s = %s", sql->str, marker->processed_at,
                   finished ? "now()" : "NULL");
}

static bool check_marker(const struct column_settings *settings, const struct column *status,
                         struct error *err)
{
    if (!status && !settings->processed_at) {
        error_set(err, ERROR_USAGE,
                  "the group `columns` has no done-marker, so nothing says which rows were sent");
        return error_hint(
            err, "set columns.status or columns.processed_at; if every row in the table is unsent,"
                 " set columns.processed_at to \"outbox_processed_at\", which `outbox migrate` adds");
    }
    for (enum event_status which = 0; which <= EVENT_CANCELLED; which++) {
        const char *list = *mapping_values(settings, status, which);

        if (list && !status)
            return error_set(err, ERROR_USAGE, "columns.%s is a value of columns.status, which is not set",
                             mapping_status_names[which]);
        if (!list && status && which <= EVENT_PROCESSED) {
            error_set(err, ERROR_USAGE, "columns.%s is not set", mapping_status_names[which]);
            return error_hint(err, "set it to the value that \"%s\" has in a %s row", status->name,
                              mapping_status_names[which]);
        }
    }
    return true;
}

static void define_marker(GHashTable *definitions, const struct column_settings *settings,
                          const struct column *columns[ROLE_COUNT])
{
    const struct column *status = columns[ROLE_STATUS];
    const struct column *processed_at = columns[ROLE_PROCESSED_AT];
    struct marker marker = {
        .column = status ? sql_identifier(status->name) : NULL,
        .processed_at = processed_at ? sql_identifier(processed_at->name) : g_strdup("outbox_processed_at"),
    };

    for (enum event_status which = 0; which <= EVENT_CANCELLED; which++)
        read_values(&marker, which, mapping_values(settings, status, which));
    define_status(definitions, &marker);
    for (enum event_status which = 0; which <= EVENT_CANCELLED; which++)
        define_assignment(definitions, &marker, which);
    define_any_assignment(definitions, &marker);
    if (status) {
        /* History has no time of processing; that of its creation lets retention reach it. */
        mapping_define(definitions, "bare:processed_at", "%s", marker.processed_at);
        mapping_define(definitions, "processed_at",
                       "coalesce(" ROW "%s, CASE WHEN {status} IN (1, 3) THEN {created_at} END)",
                       marker.processed_at);
    }
    marker_clear(&marker);
}

/* The columns that the publisher keeps its books in: the user's, or else added ones. */
static void define_books(GHashTable *definitions, const struct column *columns[ROLE_COUNT])
{
    g_autoptr(GString) added = g_string_new("ADD COLUMN IF NOT EXISTS outbox_status smallint");

    for (int role = 0; role < ROLE_COUNT; role++) {
        const struct role_rule *rule = &role_rules[role];

        if (!rule->added)
            continue;
        g_autofree char *sql =
            columns[role] ? mapping_reference(columns[role]) : g_strconcat(ROW "outbox_", rule->name, NULL);
        bool may_lack = role == ROLE_CREATED_AT && columns[role] && columns[role]->nullable;
        mapping_define(definitions, rule->name, may_lack ? "coalesce(%s, 'epoch')" : "%s", sql);
        if (!columns[role])
            g_string_append_printf(added, ", ADD COLUMN IF NOT EXISTS outbox_%s %s", rule->name, rule->added);
    }
    mapping_define(definitions, "added_columns", "%s", added->str);
}

/* An id gives the order of the rows from before migrate if it counts, within a key or over all of them. */
static void define_insert_order(GHashTable *definitions, const struct column *id, const struct column *key)
{
    g_autoptr(GString) order = g_string_new(NULL);
    bool counts = true;

    for (unsigned i = 0; i < (id->parts ? id->parts->len : 1); i++) {
        const struct column *part = id->parts ? id->parts->pdata[i] : id;
        g_autofree char *reference = mapping_reference(part);

        counts &= part->kind & (COLUMN_INTEGER | COLUMN_XID8) || (id->parts && part == key);
        g_string_append_printf(order, "%s%s", i ? ", " : "", reference);
    }
    mapping_define(definitions, "insert_order", "%s", counts ? order->str : "{created_at}, e.ctid");
}

static void define_routing_columns(GHashTable *definitions, const struct table *table,
                                   const struct column *columns[ROLE_COUNT])
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (unsigned i = 0; i < table->columns->len; i++) {
        const struct column *column = table->columns->pdata[i];
        g_autofree char *name = sql_identifier(column->name);
        bool is_read = false;

        for (int role = ROLE_ID; role <= ROLE_KEY; role++)
            is_read |= column_reads(columns[role], column);
        if (is_read)
            g_string_append_printf(names, "%s%s", names->len ? ", " : "", name);
    }
    mapping_define(definitions, "routing_columns", "%s", names->str);
}

/* The settings that indexes and triggers are built on, as migrate records them. */
static void define_record(GHashTable *definitions, const struct column_settings *settings,
                          const struct column *columns[ROLE_COUNT])
{
    g_autoptr(GString) record = g_string_new(NULL);

    for (int role = 0; role < ROLE_COUNT; role++)
        if (columns[role] && role != ROLE_PAYLOAD && role != ROLE_HEADERS)
            g_string_append_printf(record, "%s = \"%s\"; ", role_rules[role].name, columns[role]->name);
    for (enum event_status which = 0; which <= EVENT_CANCELLED; which++) {
        char *const *values = mapping_values(settings, columns[ROLE_STATUS], which);
        g_autofree char *list = g_strjoinv(", ", (char **)values);

        if (*values)
            g_string_append_printf(record, "%s = \"%s\"; ", mapping_status_names[which], list);
    }
    if (settings->key_format == KEY_FORMAT_BYTES)
        g_string_append(record, "key_format = \"bytes\";");
    mapping_define(definitions, "mapping", "%s", g_strchomp(record->str));
}

bool mapping_define_mapped(GHashTable *definitions, const struct table *table,
                           const struct column_settings *settings, struct error *err)
{
    const struct column *columns[ROLE_COUNT];

    if (!settings->id || !settings->payload) {
        error_set(err, ERROR_USAGE, "the group `columns` needs columns.%s", settings->id ? "payload" : "id");
        return error_hint(err, "`outbox init` proposes a mapping");
    }
    if (!roles_assign(table, settings, columns, err) || !check_marker(settings, columns[ROLE_STATUS], err) ||
        !mapping_define_content(definitions, table, settings, columns, err))
        return false;
    define_books(definitions, columns);
    define_marker(definitions, settings, columns);
    define_insert_order(definitions, columns[ROLE_ID], columns[ROLE_KEY]);
    define_id_index(definitions, column_is_list(columns[ROLE_ID]));
    define_routing_columns(definitions, table, columns);
    define_record(definitions, settings, columns);
    return true;
}
