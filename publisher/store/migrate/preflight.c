#include "store/migrate/preflight.h"

#include "base/embedded.h"
#include "store/query.h"
#include "store/table/mapping.h"

#include <string.h>

static const struct column_settings classic = {
    .id = "id",
    .status = "status",
    .processed_at = "processed_at",
    .values = {(char *[]){"0", NULL}, (char *[]){"1", NULL}, (char *[]){"2", NULL}, (char *[]){"3", NULL}},
};

struct preflight {
    struct db *db;
    const struct table *table;
    const struct column_settings *settings;
    const struct column *columns[ROLE_COUNT];
    pg_result *checks;
    GHashTable *values; /* as the server spells them */
    GString *literals;
};

static bool refuse(const struct preflight *preflight, enum event_status which, const char *value,
                   const char *why, struct error *err)
{
    error_set(err, ERROR_USAGE, "column \"%s\" of %s cannot take \"%s\" for a %s event: %s",
              preflight->columns[ROLE_STATUS]->name, preflight->table->shown, value,
              mapping_status_names[which], why);
    if (preflight->settings == &classic)
        return error_hint(err, "map the table with its own values; `outbox init` proposes how");
    return error_hint(err,
                      which > EVENT_PROCESSED
                          ? "leave columns.%s out, and that state is kept in a column of ours"
                          : "correct columns.%s",
                      mapping_status_names[which]);
}

static bool passes_checks(const struct preflight *preflight, enum event_status which, const char *value,
                          const char *typed, struct error *err)
{
    const struct column *time = preflight->columns[ROLE_PROCESSED_AT];
    g_autofree char *status_name = sql_identifier(preflight->columns[ROLE_STATUS]->name);
    g_autofree char *time_name = sql_identifier(time ? time->name : "outbox_processed_at");
    const char *when = which == EVENT_PROCESSED || which == EVENT_CANCELLED ? "now()" : "NULL::timestamptz";

    for (int row = 0; row < result_rows(preflight->checks); row++) {
        g_autofree char *sql =
            g_strdup_printf("SELECT (%s) IS FALSE FROM (SELECT %s AS %s, %s AS %s) e",
                            result_text(preflight->checks, row, 1), typed, status_name, when, time_name);
        g_autofree char *why =
            g_strdup_printf("the constraint \"%s\" refuses it", result_text(preflight->checks, row, 0));
        g_autoptr(pg_result) refused = db_query_text(preflight->db, sql, NULL, err);

        if (!refused || result_bool(refused, 0, 0))
            return refused && refuse(preflight, which, value, why, err);
    }
    return true;
}

static bool check_value(struct preflight *preflight, enum event_status which, const char *value, bool written,
                        struct error *err)
{
    const struct column *status = preflight->columns[ROLE_STATUS];
    g_autofree char *literal = sql_literal(value);
    g_autofree char *typed = g_strdup_printf("%s::%s", literal, status->type);
    g_autofree char *sql = g_strconcat("SELECT ", typed, NULL);
    g_autoptr(pg_result) result = db_query_text(preflight->db, sql, NULL, err);

    if (!result)
        return err->kind == ERROR_FAILED && refuse(preflight, which, value, err->message, err);
    if (status->max_characters && g_utf8_strlen(value, -1) > status->max_characters)
        return refuse(preflight, which, value, "it is too long", err);
    if (!g_hash_table_add(preflight->values, g_strdup(result_text(result, 0, 0))))
        return refuse(preflight, which, value, "it is listed twice", err);
    g_string_append_printf(preflight->literals, "%s%s", preflight->literals->len ? ", " : "", literal);
    return !written || passes_checks(preflight, which, value, typed, err);
}

/* A row with another value may be finished history or an unsent event, and only the user knows which. */
static bool check_rows(const struct preflight *preflight, struct error *err)
{
    g_autofree char *table = sql_qualified(preflight->table->schema, preflight->table->name);
    g_autofree char *column = sql_identifier(preflight->columns[ROLE_STATUS]->name);
    g_autofree char *sql = g_strdup_printf("SELECT e.%s FROM %s e WHERE e.%s NOT IN (%s) LIMIT 1", column,
                                           table, column, preflight->literals->str);
    g_autoptr(pg_result) other = db_query_text(preflight->db, sql, NULL, err);

    if (!other || !result_rows(other))
        return other != NULL;
    error_set(err, ERROR_USAGE, "%s has rows whose \"%s\" is \"%s\", and nothing says what that means",
              preflight->table->shown, preflight->columns[ROLE_STATUS]->name, result_text(other, 0, 0));
    return error_hint(err, "list it in columns.pending, processed, failed or cancelled; commas make lists,"
                           " and `outbox init` proposes a mapping");
}

static bool check_status(struct preflight *preflight, struct error *err)
{
    const struct column *status = preflight->columns[ROLE_STATUS];
    const struct column *time = preflight->columns[ROLE_PROCESSED_AT];
    g_auto(db_params) params = {0};

    bind_text(&params, "schema", preflight->table->schema);
    bind_text(&params, "table", preflight->table->name);
    bind_text(&params, "status_column", status->name);
    bind_text(&params, "time_column", time ? time->name : NULL);
    g_autoptr(pg_result) checks = preflight->checks =
        db_query_text(preflight->db, embedded_text("sql/table/status_checks.sql"), &params, err);
    if (!checks)
        return false;
    for (enum event_status which = 0; which <= EVENT_CANCELLED; which++) {
        char *const *values = mapping_values(preflight->settings, status, which);

        for (char *const *value = values; *value; value++)
            if (!check_value(preflight, which, *value, value == values, err))
                return false;
    }
    return check_rows(preflight, err);
}

/* Text beside the key is refused, as it may be too long for the id's index, which would fail an INSERT. */
static bool covers(const struct column *id, GPtrArray *key)
{
    bool covered = true;

    for (unsigned i = 0; i < key->len; i++)
        covered &= column_reads(id, key->pdata[i]);
    for (unsigned i = 0; id->parts && i < id->parts->len; i++) {
        const struct column *part = id->parts->pdata[i];

        covered &= part->kind != COLUMN_TEXT || g_ptr_array_find(key, part, NULL);
    }
    return covered;
}

/* Columns that differ can join to one text if two of them may hold a colon: "a:b", "c" and "a", "b:c". */
static bool check_joined_ids(const struct preflight *preflight, const struct column *id, struct error *err)
{
    g_autoptr(GString) texts = g_string_new(NULL);
    int count = 0;

    for (unsigned i = 0; i < id->parts->len; i++) {
        const struct column *part = id->parts->pdata[i];
        g_autofree char *name = sql_identifier(part->name);

        g_string_append_printf(texts, "%se.%s::text COLLATE \"C\"", i ? " || ':' || " : "", name);
        count += part->kind == COLUMN_TEXT;
    }
    if (count < 2)
        return true;
    g_autofree char *table = sql_qualified(preflight->table->schema, preflight->table->name);
    g_autofree char *sql =
        g_strdup_printf("SELECT %s FROM %s e GROUP BY 1 HAVING count(*) > 1 LIMIT 1", texts->str, table);
    g_autoptr(pg_result) repeated = db_query_text(preflight->db, sql, NULL, err);

    if (!repeated || !result_rows(repeated))
        return repeated != NULL;
    error_set(err, ERROR_USAGE, "several rows of %s would have the id \"%s\"", preflight->table->shown,
              result_text(repeated, 0, 0));
    return error_hint(err, "the columns of columns.id are joined by \":\"; change or delete such rows");
}

static bool check_id(const struct preflight *preflight, struct error *err)
{
    const struct column *id = preflight->columns[ROLE_ID];
    const GPtrArray *keys = preflight->table->unique_keys;

    for (unsigned i = 0; !id->nullable && i < keys->len; i++)
        if (covers(id, keys->pdata[i]))
            return !id->parts || check_joined_ids(preflight, id, err);
    if (id->parts) {
        error_set(err, ERROR_USAGE,
                  "columns %s of %s cannot be the id: they may be NULL, or are no unique key", id->name,
                  preflight->table->shown);
        return error_hint(err,
                          "list the columns of the primary key, or of a unique index on NOT NULL columns");
    }
    error_set(err, ERROR_USAGE, "column \"%s\" of %s cannot be the id: it may be NULL, or repeat", id->name,
              preflight->table->shown);
    return error_hint(err, "the id must be the primary key, or NOT NULL with a unique index of its own;"
                           " if the key has several columns, list them all");
}

bool preflight_check(struct db *db, const struct table *table, const struct column_settings *mapping,
                     struct error *err)
{
    g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GString) literals = g_string_new(NULL);
    struct preflight preflight = {.db = db,
                                  .table = table,
                                  .values = values,
                                  .literals = literals,
                                  .settings = mapping ? mapping : &classic};

    return roles_assign(table, preflight.settings, preflight.columns, err) && check_id(&preflight, err) &&
           (!preflight.columns[ROLE_STATUS] || check_status(&preflight, err));
}
