#include "store/table/layout.h"

#include "base/embedded.h"
#include "store/table/mapping.h"

#include <string.h>
#include <xxhash.h>

struct layout {
    char *schema;
    char *name;
    char *sequence;
    GHashTable *definitions;
    char *installed_mapping;
    bool is_append_only;
};

/* A name that would be too long keeps its start, and a hash tells it from others that begin alike. */
static char *companion_name(const struct layout *layout, const char *suffix)
{
    if (layout->sequence && strcmp(suffix, "seq") == 0)
        return g_strdup(layout->sequence);
    if (strlen(layout->name) + 1 + strlen(suffix) <= SQL_NAME_BYTES)
        return g_strconcat(layout->name, "_", suffix, NULL);

    g_autofree char *tail = g_strdup_printf("_%08x_%s", XXH32(layout->name, strlen(layout->name), 0), suffix);
    const char *end = NULL;
    g_utf8_validate(layout->name, (gssize)(SQL_NAME_BYTES - strlen(tail)), &end);
    return g_strdup_printf("%.*s%s", (int)(end - layout->name), layout->name, tail);
}

static void expand(const struct layout *layout, const char *text, const char *alias, GString *sql);

static char *companion(const struct layout *layout, const char *kind, const char *suffix)
{
    g_autofree char *name = companion_name(layout, suffix);

    if (strcmp(kind, "own") == 0)
        return sql_qualified(layout->schema, name);
    if (strcmp(kind, "regclass") == 0)
        return sql_regclass(layout->schema, name);
    if (strcmp(kind, "text") == 0)
        return sql_literal(name);
    return strcmp(kind, "name") == 0 ? sql_identifier(name) : NULL;
}

/* Appends {kind:name}, or returns false if there is no such placeholder. */
static bool expand_prefixed(const struct layout *layout, const char *kind, const char *name, GString *sql)
{
    static const char *const aliases[][2] = {{"bare", ""}, {"old", "OLD."}, {"new", "NEW."}};
    const char *definition = g_hash_table_lookup(layout->definitions, name);
    g_autofree char *path = g_strconcat("sql/", name, ".sql", NULL);

    for (size_t i = 0; definition && i < G_N_ELEMENTS(aliases); i++)
        if (strcmp(kind, aliases[i][0]) == 0) {
            expand(layout, definition, aliases[i][1], sql);
            return true;
        }
    if (strcmp(kind, "include") == 0) {
        g_assert(embedded_text(path));
        expand(layout, embedded_text(path), "e.", sql);
        return true;
    }
    g_autofree char *expression =
        definition && strcmp(kind, "expression") == 0 ? layout_expand(layout, definition) : NULL;
    const char *quoted = strcmp(kind, "literal") == 0 ? definition : expression;
    g_autofree char *text = quoted ? sql_literal(quoted) : companion(layout, kind, name);
    if (text)
        g_string_append(sql, text);
    return text != NULL;
}

static bool expand_placeholder(const struct layout *layout, char *name, const char *alias, GString *sql)
{
    const char *definition = g_hash_table_lookup(layout->definitions, name);
    char *colon = strchr(name, ':');

    if (definition) {
        expand(layout, definition, alias, sql);
        return true;
    }
    if (!colon)
        return false;
    *colon = '\0';
    return expand_prefixed(layout, name, colon + 1, sql);
}

/* Definitions may hold placeholders. Users' names cannot pass for one, as sql_text.h escapes braces. */
static void expand(const struct layout *layout, const char *text, const char *alias, GString *sql)
{
    for (const char *at = text; *at; at++) {
        size_t length = *at == '{' ? strspn(at + 1, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_:/") : 0;
        g_autofree char *name = length && at[length + 1] == '}' ? g_strndup(at + 1, length) : NULL;

        if (name && expand_placeholder(layout, name, alias, sql))
            at += length + 1;
        else if (*at == *MAPPING_ALIAS)
            g_string_append(sql, alias);
        else
            g_string_append_c(sql, *at);
    }
}

char *layout_expand(const struct layout *layout, const char *text)
{
    GString *sql = g_string_new(NULL);

    expand(layout, text, "e.", sql);
    return g_string_free(sql, FALSE);
}

pg_result *layout_query(const struct layout *layout, struct connection *connection, const char *text,
                        db_params *params, struct error *err)
{
    g_autofree char *sql = layout_expand(layout, text);

    return connection_query(connection, sql, params, err);
}

void layout_define(struct layout *layout, const char *name, const char *sql)
{
    mapping_define(layout->definitions, name, "%s", sql);
}

void layout_set_partitions(struct layout *layout, int partitions)
{
    mapping_define(layout->definitions, "partition_count", "%d", partitions);
}

/* What differs between a marked table and an append-only one. */
static const char *const by_kind[][3] = {
    {"is_append_only", "false", "true"},
    {"table", "{named_table}", "{own:aside}"},
    {"table_regclass", "{named_regclass}", "{regclass:aside}"},
    {"table_oid", "{named_oid}", "to_regclass(format('%I.%I', {schema_text}, {text:aside}))"},
    {"rows", "(SELECT e.*, e.ctid, e.xmin FROM {table} e)", "{include:append_only/rows}"},
    {"events", "{table}", "{include:append_only/events}"},
    {"is_appended", "false", "e.ctid = '(0,0)'"},
    {"lacks_receipt", "true", "{include:append_only/lacks_receipt}"},
    {"last_receipt", "NULL", "(SELECT max(r.bucket) FROM {own:receipts} r)"},
    {"set_aside_events", "'{}'::bigint[]", "{include:append_only/set_aside_events}"},
    {"set_aside_pending", "", "{include:append_only/set_aside_pending}"},
    {"convert", "", "{include:append_only/convert}"},
    {"install_segments", "", "{include:append_only/install}"},
};

static void define_kind(struct layout *layout)
{
    for (size_t i = 0; i < G_N_ELEMENTS(by_kind); i++)
        layout_define(layout, by_kind[i][0], by_kind[i][layout->is_append_only ? 2 : 1]);
}

void layout_make_append_only(struct layout *layout)
{
    layout->is_append_only = true;
    define_kind(layout);
    layout_define(layout, "mapping", "append-only");
}

bool layout_is_append_only(const struct layout *layout)
{
    return layout->is_append_only;
}

static void define_segments(struct layout *layout)
{
    g_autoptr(GString) names = g_string_new(NULL);

    for (int i = 0; i < LAYOUT_SEGMENTS; i++)
        g_string_append_printf(names, "%s{text:segment_%d}", i ? ", " : "", i);
    mapping_define(layout->definitions, "segment_names", "(ARRAY[%s])", names->str);
    mapping_define(layout->definitions, "SEGMENTS", "%d", LAYOUT_SEGMENTS);
    layout_define(layout, "SEGMENT_BITS", "56");
}

static void define_common(struct layout *layout)
{
    g_autofree char *table = sql_qualified(layout->schema, layout->name);
    g_autofree char *regclass = sql_regclass(layout->schema, layout->name);
    g_autofree char *schema = sql_literal(layout->schema);
    g_autofree char *name = sql_literal(layout->name);

    layout_define(layout, "schema_text", schema);
    layout_define(layout, "named_table", table);
    layout_define(layout, "named_regclass", regclass);
    mapping_define(layout->definitions, "named_oid", "to_regclass(format('%%I.%%I', %s, %s))", schema, name);
    define_kind(layout);
    define_segments(layout);
    mapping_define(layout->definitions, "BUCKET_BITS", "%d", LAYOUT_BUCKET_BITS);
    layout_define(layout, "bucket", "(e.outbox_seq >> {BUCKET_BITS})");
    layout_define(layout, "event_hash", "(e.outbox_seq # {identity})");
    layout_define(layout, "batches", "{own:batches}");
    layout_define(layout, "sequence", "{regclass:seq}");
    layout_define(layout, "partition", "((hashtext({stream}) & 2147483647) % {partition_count})");
    layout_define(layout, "is_pending", "{status} + 0 = 0");
    layout_define(layout, "identity", "hashtextextended({id}::text COLLATE \"C\", 0)");
    layout_define(layout, "waiting", "{own:lanes}");
    layout_define(layout, "same_event", "(e.outbox_seq = w.seq AND {identity} = w.identity)");
    layout_define(layout, "unread", "(p.gaps + int8multirange(int8range(p.watermark, NULL, '()')))");
    mapping_define(layout->definitions, "MAX_SEQ", "%" G_GINT64_FORMAT, INT64_MAX / 2);
}

static bool has_column_settings(const struct database_settings *settings)
{
    return !settings->copy_from && roles_are_set(&settings->columns);
}

/* Rows are addressed by ctid, which only a plain table keeps unique. */
static bool check_table(const struct table *table, const struct database_settings *settings,
                        struct error *err)
{
    if (!table->exists)
        return !has_column_settings(settings) || table_missing(table, err) ||
               error_hint(err, "the group `columns` maps a table that you have; check database.table");
    if (table_is_append_only(table) && has_column_settings(settings))
        return error_set(err, ERROR_USAGE,
                         "table %s is append-only, so the group `columns` does not apply to it",
                         table->shown);
    if (!table->is_plain && !table_is_append_only(table)) {
        error_set(err, ERROR_FAILED,
                  "%s is not a plain table: it is partitioned, inherited from, or no table", table->shown);
        return error_hint(err,
                          "name it in database.copy_from, and its inserts are copied into a plain table");
    }
    return has_column_settings(settings) || roles_are_classic(table, err);
}

struct layout *layout_new(const struct table *table, const struct database_settings *settings,
                          struct error *err)
{
    if (!check_table(table, settings, err))
        return NULL;

    struct layout *layout = g_new0(struct layout, 1);
    layout->schema = g_strdup(table->schema);
    layout->name = g_strdup(table->name);
    layout->sequence = g_strdup(table->sequence);
    layout->definitions = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    define_common(layout);
    if (!has_column_settings(settings))
        mapping_define_own(layout->definitions, table);
    else if (!mapping_define_mapped(layout->definitions, table, &settings->columns, err))
        g_clear_pointer(&layout, layout_free);
    if (layout && table_is_append_only(table))
        layout_make_append_only(layout);
    return layout;
}

void layout_free(struct layout *layout)
{
    if (!layout)
        return;
    g_free(layout->schema);
    g_free(layout->name);
    g_free(layout->sequence);
    g_free(layout->installed_mapping);
    g_hash_table_destroy(layout->definitions);
    g_free(layout);
}

bool layout_equal(const struct layout *one, const struct layout *other)
{
    static const char sample[] =
        "{sequence} {include:marked/scan} {include:marked/fetch} {include:marked/mark}";
    g_autofree char *first = layout_expand(one, sample);
    g_autofree char *second = layout_expand(other, sample);

    return strcmp(first, second) == 0;
}

const char *layout_migration(int version)
{
    g_autofree char *start = g_strdup_printf("schema/%03d_", version);

    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (g_str_has_prefix(file->path, start))
            return file->text;
    return NULL;
}

int layout_latest_version(void)
{
    int latest = 0;

    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (g_str_has_prefix(file->path, "schema/"))
            latest = MAX(latest, (int)g_ascii_strtoll(file->path + strlen("schema/"), NULL, 10));
    return latest;
}

/* An ORM may have given its own sequence our name, as Hibernate does. */
static bool name_sequence(struct layout *layout, struct connection *connection, struct error *err)
{
    g_autoptr(pg_result) taken =
        layout_query(layout, connection, embedded_text("sql/table/sequence_taken.sql"), NULL, err);

    if (taken && result_bool(taken, 0, 0))
        layout->sequence = companion_name(layout, "outbox_seq");
    return taken != NULL;
}

static bool check_policies(const struct layout *layout, struct connection *connection, struct error *err)
{
    g_autoptr(pg_result) result =
        layout_query(layout, connection, "DO $outbox$ {include:table/sees_all} $outbox$", NULL, err);

    return result != NULL;
}

bool layout_read_installed(struct layout *layout, struct connection *connection, const struct table *table,
                           struct installed *installed, struct error *err)
{
    *installed = (struct installed){0};
    if (table->hides_rows && !check_policies(layout, connection, err))
        return false;
    if (!table->sequence)
        return !table->exists || name_sequence(layout, connection, err);

    g_autoptr(pg_result) result =
        layout_query(layout, connection, embedded_text("sql/table/installed.sql"), NULL, err);
    if (!result && strcmp(err->code, "42501") == 0)
        return error_hint(err, "grant this role the rights that `outbox check` lists");
    if (!result || !result_rows(result))
        return result || strcmp(err->code, "42P01") == 0;

    installed->version = (int)result_int(result, 0, 0);
    installed->partitions = (int)result_int(result, 0, 1);
    layout->installed_mapping = g_strdup(result_text(result, 0, 2));
    installed->same_mapping =
        strcmp(layout->installed_mapping, g_hash_table_lookup(layout->definitions, "mapping")) == 0;
    layout_set_partitions(layout, installed->partitions);
    installed->lacks_batches = result_bool(result, 0, 4) && !result_bool(result, 0, 5);
    if (MIN(installed->version, result_int(result, 0, 3)) <= layout_latest_version())
        return true;
    error_set(err, ERROR_FAILED, "table %s has schema version %d, and this program knows only up to %d",
              table->shown, installed->version, layout_latest_version());
    return error_hint(err, "upgrade outbox to the version that migrated it");
}

static bool check_installed(struct layout *layout, struct connection *connection, const struct table *table,
                            struct error *err)
{
    struct installed installed;

    if (!layout_read_installed(layout, connection, table, &installed, err))
        return false;
    if (installed.version && !installed.same_mapping) {
        error_set(err, ERROR_USAGE, "table %s was migrated with other settings: columns = { %s }",
                  table->shown, layout->installed_mapping);
        return error_hint(err, "use those, or stop every instance and run `outbox migrate` to change them");
    }
    /* The grants of the first release do not cover the batch leases, and need not while there are none. */
    if (installed.lacks_batches)
        layout_define(layout, "batches", "{include:batches/none}");
    if (installed.version >= layout_latest_version())
        return true;
    if (installed.version)
        error_set(err, ERROR_FAILED, "table %s has schema version %d, and this program needs %d",
                  table->shown, installed.version, layout_latest_version());
    else if (table->exists)
        error_set(err, ERROR_FAILED, "table %s has not been migrated", table->shown);
    else
        table_missing(table, err);
    return error_hint(
        err, "run `outbox migrate`, or `outbox migrate --print` to get the SQL for your own migrations");
}

struct layout *layout_load(struct connection *connection, const struct table *table,
                           const struct database_settings *settings, struct error *err)
{
    struct layout *layout = layout_new(table, settings, err);

    if (layout && !check_installed(layout, connection, table, err))
        g_clear_pointer(&layout, layout_free);
    return layout;
}
