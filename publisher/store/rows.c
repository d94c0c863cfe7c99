#include "store/rows.h"

#include "store/query.h"

#include <string.h>

enum {
    BOOL_OID = 16,
    INT8_OID = 20,
    INT2_OID = 21,
    INT4_OID = 23,
    JSON_OID = 114,
    FLOAT8_OID = 701,
    TIMESTAMPTZ_OID = 1184,
};

/* Sessions are in UTC and the ISO style. Infinity and dates before the year 1 stay as they are. */
static json_t *time_value(const char *text)
{
    if (!g_str_has_suffix(text, "+00"))
        return json_string(text);
    g_autofree char *time = g_strndup(text, strlen(text) - strlen("+00"));
    return json_sprintf("%sZ", g_strdelimit(time, " ", 'T'));
}

static json_t *value_at(const pg_result *result, int row, int column)
{
    const char *text = result_text(result, row, column);

    if (!text)
        return NULL;
    switch (PQftype(result, column)) {
    case BOOL_OID:
        return json_boolean(result_bool(result, row, column));
    case INT2_OID:
    case INT4_OID:
    case INT8_OID:
        return json_integer(result_int(result, row, column));
    case FLOAT8_OID:
        return json_real(g_ascii_strtod(text, NULL));
    case JSON_OID:
        return json_loads(text, 0, NULL);
    case TIMESTAMPTZ_OID:
        return time_value(text);
    default:
        return json_string(text);
    }
}

/* A data exception means that a value which the operator typed does not fit its column. */
static bool explain(struct error *err)
{
    if (g_str_has_prefix(err->code, "22")) {
        err->kind = ERROR_USAGE;
        return error_hint(err, "check the ids and filters; `outbox list` shows how events are named");
    }
    if (strcmp(err->code, "57014") == 0)
        return error_hint(err,
                          "narrow the search by time or status; if it is narrow, the table may be locked");
    return false;
}

json_t *rows_query(struct db *db, const char *name, db_params *params, struct error *err)
{
    g_autoptr(pg_result) result = db_query(db, name, params, err);

    if (!result) {
        explain(err);
        return NULL;
    }
    json_t *rows = json_array();
    for (int row = 0; row < result_rows(result); row++) {
        json_t *object = json_object();

        for (int column = 0; column < PQnfields(result); column++) {
            json_t *value = value_at(result, row, column);

            json_object_set_new(object, PQfname(result, column), value ? value : json_null());
        }
        json_array_append_new(rows, object);
    }
    return rows;
}

static void gather(const pg_result *row, void *values)
{
    g_string_append_len(values, result_bytes(row, 0, 0), result_size(row, 0, 0) + 1);
}

bool rows_gather(struct db *db, const char *name, db_params *params, GString *values, struct error *err)
{
    return db_stream(db, name, params, gather, values, err) || explain(err);
}
