#include "pg/result.h"

#include <libpq-fe.h>
#include <stdlib.h>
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

void result_free(pg_result *result)
{
    PQclear(result);
}

int result_rows(const pg_result *result)
{
    return PQntuples(result);
}

bool result_is_null(const pg_result *result, int row, int column)
{
    return PQgetisnull(result, row, column);
}

const char *result_text(const pg_result *result, int row, int column)
{
    return PQgetisnull(result, row, column) ? NULL : PQgetvalue(result, row, column);
}

int64_t result_decode_int(const char *bytes, int size)
{
    uint64_t number = size > 0 && (guchar)bytes[0] >= 0x80 ? UINT64_MAX : 0;

    for (int i = 0; i < size; i++)
        number = number << 8 | (guchar)bytes[i];
    return (int64_t)number;
}

int64_t result_int(const pg_result *result, int row, int column)
{
    const char *value = PQgetvalue(result, row, column);

    return PQbinaryTuples(result) ? result_decode_int(value, PQgetlength(result, row, column))
                                  : strtoll(value, NULL, 10);
}

bool result_bool(const pg_result *result, int row, int column)
{
    return *PQgetvalue(result, row, column) == (PQbinaryTuples(result) ? 1 : 't');
}

const char *result_bytes(const pg_result *result, int row, int column)
{
    return PQgetvalue(result, row, column);
}

int result_size(const pg_result *result, int row, int column)
{
    return PQgetlength(result, row, column);
}

bool result_next_element(const pg_result *result, int column, struct element *element)
{
    enum {
        HEADER_SIZE = 20
    };
    const char *array = result_bytes(result, 0, column);
    ptrdiff_t at = element->bytes ? element->bytes + element->size - array : HEADER_SIZE;

    if (at >= result_size(result, 0, column))
        return false;
    *element =
        (struct element){array + at + sizeof(int32_t), (int)result_decode_int(array + at, sizeof(int32_t))};
    return true;
}

const char *result_column_name(const pg_result *result, int column)
{
    return PQfname(result, column);
}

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
    if (result_is_null(result, row, column))
        return NULL;
    g_autofree char *text = g_utf8_make_valid(result_text(result, row, column), -1);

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

json_t *result_json(const pg_result *result)
{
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
