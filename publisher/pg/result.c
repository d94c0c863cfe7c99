#include "pg/result.h"

#include <libpq-fe.h>
#include <stdlib.h>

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

int64_t result_int(const pg_result *result, int row, int column)
{
    const guchar *value = (const guchar *)PQgetvalue(result, row, column);
    int size = PQgetlength(result, row, column);

    if (!PQbinaryTuples(result))
        return strtoll((const char *)value, NULL, 10);
    uint64_t number = size > 0 && value[0] >= 0x80 ? UINT64_MAX : 0;

    for (int i = 0; i < size; i++)
        number = number << 8 | value[i];
    return (int64_t)number;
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
