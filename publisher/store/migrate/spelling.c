/* Tells a mistyped schema in database.table from one that migrate is meant to create. */
#include "store/migrate/migration.h"

#include "base/embedded.h"
#include "base/spelling.h"

#include <string.h>

/* As tenant_7 and tenant_12, or shop_eu and shop_us: alike but for a number or a short last part. */
static bool are_of_a_series(const char *one, const char *other)
{
    g_autoptr(GRegex) varying =
        g_regex_new("[0-9][0-9a-f]*|(?<=[_-])[[:alnum:]]{1,3}$", G_REGEX_RAW, 0, NULL);
    g_autofree char *first = g_regex_replace_literal(varying, one, -1, 0, "#", 0, NULL);
    g_autofree char *second = g_regex_replace_literal(varying, other, -1, 0, "#", 0, NULL);

    return g_ascii_strcasecmp(one, other) != 0 && strcmp(first, second) == 0;
}

/* Short names are near each other by chance, so they count only where the schema has the table. */
static bool is_slip(const char *typed, const char *schema, bool has_table)
{
    struct spelling spelling = {.typed = typed};
    size_t length = MAX(strlen(typed), strlen(schema));

    spelling_consider(&spelling, schema);
    return spelling.slips <= MIN(2, has_table ? length / 2 : length / 3) && !are_of_a_series(typed, schema);
}

bool migration_check_spelling(const struct migration *migration, struct error *err)
{
    const struct table *table = migration->table;
    const char *meant = NULL;
    g_auto(db_params) params = {0};

    bind_text(&params, "table", table->name);
    g_autoptr(pg_result) schemas =
        db_query_text(migration->db, embedded_text("sql/migrate/schemas.sql"), &params, err);
    if (!schemas)
        return false;
    /* A mapping is for a table that exists, so it never asks for a new schema. */
    bool must_exist = table_is_mapped(migration->settings);
    for (int row = 0; row < result_rows(schemas); row++) {
        const char *schema = result_text(schemas, row, 0);
        bool has_table = result_bool(schemas, row, 1);

        if (strcmp(schema, table->schema) == 0)
            return true;
        if (!meant && ((must_exist && has_table) || is_slip(table->schema, schema, has_table)))
            meant = schema;
    }
    if (!meant && !must_exist) {
        log_warning("schema \"%s\" does not exist in database \"%s\", and will be created", table->schema,
                    table->database);
        return true;
    }
    g_autofree char *quoted = sql_quoted(table->schema);
    error_set(err, ERROR_FAILED, "schema \"%s\" of database.table does not exist in database \"%s\"",
              table->schema, table->database);
    if (!meant)
        return error_hint(err, "the group `columns` maps a table that you have; check database.table");
    if (must_exist)
        return error_hint(err, "did you mean \"%s\"?", meant);
    return error_hint(err, "did you mean \"%s\"? If you do want a new schema, first run CREATE SCHEMA %s",
                      meant, quoted);
}
