#include "store/preflight.h"

#include "base/embedded.h"
#include "store/mapping.h"
#include "store/query.h"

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
    PGresult *checks;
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

    for (int row = 0; row < PQntuples(preflight->checks); row++) {
        g_autofree char *sql =
            g_strdup_printf("SELECT (%s) IS FALSE FROM (SELECT %s AS %s, %s AS %s) e",
                            result_text(preflight->checks, row, 1), typed, status_name, when, time_name);
        g_autofree char *why =
            g_strdup_printf("the constraint \"%s\" refuses it", result_text(preflight->checks, row, 0));
        g_autoptr(PGresult) refused = db_query_text(preflight->db, sql, NULL, err);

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
    g_autoptr(PGresult) result = db_query_text(preflight->db, sql, NULL, err);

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
    g_autoptr(PGresult) other = db_query_text(preflight->db, sql, NULL, err);

    if (!other || !PQntuples(other))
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

    params_text(&params, preflight->table->schema);
    params_text(&params, preflight->table->name);
    params_text(&params, status->name);
    params_text(&params, time ? time->name : NULL);
    g_autoptr(PGresult) checks = preflight->checks =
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

    if (!roles_assign(table, preflight.settings, preflight.columns, err))
        return false;
    const struct column *id = preflight.columns[ROLE_ID];
    if (!id->unique || id->nullable) {
        error_set(err, ERROR_USAGE, "column \"%s\" of %s cannot be the id: it may be NULL, or repeat",
                  id->name, table->shown);
        return error_hint(err, "the id must be the primary key, or NOT NULL with a unique index of its own");
    }
    return !preflight.columns[ROLE_STATUS] || check_status(&preflight, err);
}
