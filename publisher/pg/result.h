/* What a statement has returned. The caller owns it. */
#pragma once

#include <glib.h>
#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct pg_result pg_result;

void result_free(pg_result *result);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(pg_result, result_free)

/* 0 for NULL, which stands for a failure. */
int result_rows(const pg_result *result);
bool result_is_null(const pg_result *result, int row, int column);

/* SQL's NULL reads as NULL, 0 and false. */
const char *result_text(const pg_result *result, int row, int column);
int64_t result_int(const pg_result *result, int row, int column);
bool result_bool(const pg_result *result, int row, int column);

/* A signed number of `size` bytes, in PostgreSQL's binary form. */
int64_t result_decode_int(const char *bytes, int size);

/* A value as it was sent, with a zero byte after it. SQL's NULL is empty. */
const char *result_bytes(const pg_result *result, int row, int column);
int result_size(const pg_result *result, int row, int column);

/* Steps through a binary array in row 0 that has no NULLs. Begin with `{0}`. SQL's NULL has no elements. */
struct element {
    const char *bytes;
    int size;
};

bool result_next_element(const pg_result *result, int column, struct element *element);

const char *result_column_name(const pg_result *result, int column);

/* A text result as an array with an object for each row. Numbers and booleans keep their type, a timestamptz
 * becomes RFC 3339, and a json column is parsed, so a payload must be cast to text. */
json_t *result_json(const pg_result *result);

/* Takes each row as it arrives, as row 0 of a binary result. */
struct row_taker {
    void (*take)(const pg_result *row, void *context);
    void *context;
};
