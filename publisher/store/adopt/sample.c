#include "store/adopt/sample.h"

#include "base/embedded.h"
#include "store/query.h"

enum {
    BLOCKS = 1000,     /* at the table's end, and about as many again from the rest */
    FIRST_ROWS = 10000 /* of a view or a partitioned table, which has no blocks of its own */
};

static void fill_number(GString *sql, const char *placeholder, int64_t number)
{
    g_autofree char *text = g_strdup_printf("%" G_GINT64_FORMAT, number);

    g_string_replace(sql, placeholder, text, 0);
}

static void fill_column(GString *sql, const char *placeholder, const struct column *column)
{
    g_autofree char *name = column ? sql_identifier(column->name) : NULL;
    g_autofree char *reference = name ? g_strconcat("e.", name, NULL) : g_strdup("NULL::timestamptz");

    g_string_replace(sql, placeholder, reference, 0);
}

static void add_names(db_params *params, const struct table *table, const struct column *column)
{
    bind_text(params, "schema", table->schema);
    bind_text(params, "table", table->name);
    if (column)
        bind_text(params, "column", column->name);
}

/* Bounded: however large the table is, a query of the sample reads about 2 * BLOCKS of its blocks. */
bool sample_take(struct sample *sample, struct db *db, const struct table *table, struct error *err)
{
    g_auto(db_params) params = {0};

    add_names(&params, table, NULL);
    g_autoptr(pg_result) size = db_query_text(db, embedded_text("sql/sample/size.sql"), &params, err);
    if (!size || !result_rows(size))
        return size && table_missing(table, err);

    g_autofree char *name = sql_qualified(table->schema, table->name);
    int64_t tail = MAX(result_int(size, 0, 1) - BLOCKS, 0);
    GString *sql = g_string_new(embedded_text("sql/sample/blocks.sql"));
    bool is_readable = result_bool(size, 0, 0);

    g_string_replace(sql, "{table}", name, 0);
    fill_number(sql, "{tail}", tail);
    fill_number(sql, "{blocks}", BLOCKS);
    if (!is_readable)
        g_string_printf(sql, "SELECT (NULL::%s).* LIMIT 0", name);
    else if (!table->is_plain)
        g_string_printf(sql, "SELECT * FROM %s LIMIT %d", name, FIRST_ROWS);
    *sample = (struct sample){db, table, g_string_free(sql, FALSE), is_readable, tail > BLOCKS};
    return true;
}

void sample_clear(struct sample *sample)
{
    g_clear_pointer(&sample->sql, g_free);
}

static pg_result *query(const struct sample *sample, const char *name, const struct column *column,
                        const struct column *other, db_params *params, struct error *err)
{
    g_autofree char *path = g_strdup_printf("sql/sample/%s.sql", name);
    g_autoptr(GString) sql = g_string_new(embedded_text(path));

    fill_column(sql, "{column}", column);
    fill_column(sql, "{other}", other);
    g_string_replace(sql, "{default}", embedded_text("sql/sample/default.sql"), 0);
    g_string_replace(sql, "{sample}", sample->sql, 0);
    return db_query_text(sample->db, sql->str, params, err);
}

bool sample_tally(const struct sample *sample, const char *test, const struct column *column,
                  const struct column *other, struct tally *tally, struct error *err)
{
    g_autoptr(pg_result) result = query(sample, test, column, other, NULL, err);

    if (result)
        *tally = (struct tally){result_int(result, 0, 0), result_int(result, 0, 1)};
    return result != NULL;
}

bool sample_default(const struct sample *sample, const struct column *column, char **sql, struct error *err)
{
    g_auto(db_params) params = {0};

    add_names(&params, sample->table, column);
    g_autoptr(pg_result) result = query(sample, "default", NULL, NULL, &params, err);
    *sql = result && result_rows(result) ? g_strdup(result_text(result, 0, 0)) : NULL;
    return result != NULL;
}

static void status_value_clear(void *value)
{
    g_free(((struct status_value *)value)->text);
}

GArray *sample_values(const struct sample *sample, const struct column *status, const struct column *time,
                      char *const *expected, struct error *err)
{
    g_auto(db_params) params = {0};

    add_names(&params, sample->table, status);
    bind_untyped_array(&params, "expected", (const char *const *)expected);
    g_autoptr(pg_result) result = query(sample, "values", status, time, &params, err);
    if (!result)
        return NULL;

    GArray *values = g_array_new(FALSE, FALSE, sizeof(struct status_value));
    g_array_set_clear_func(values, status_value_clear);
    for (int row = 0; row < result_rows(result); row++) {
        struct status_value value = {g_strdup(result_text(result, row, 0)), result_int(result, row, 1),
                                     result_int(result, row, 2), result_bool(result, row, 3)};

        g_array_append_val(values, value);
    }
    return values;
}
