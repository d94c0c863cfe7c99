/* What a statement has returned. The caller owns it. */
#pragma once

#include <glib.h>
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

/* A value as it was sent, with a zero byte after it. SQL's NULL is empty. */
const char *result_bytes(const pg_result *result, int row, int column);
int result_size(const pg_result *result, int row, int column);
