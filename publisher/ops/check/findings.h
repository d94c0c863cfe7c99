/* The results of a check: a JSON array of {"subject", "result", "message", "hint"}. Any one thread. */
#pragma once

#include "base/error.h"

#include <jansson.h>

enum check_result {
    CHECK_OK,
    CHECK_SKIPPED, /* an earlier problem is in the way */
    CHECK_WARNING,
    CHECK_PROBLEM,
};

/* `hint` may be NULL. */
void check_add(json_t *findings, const char *subject, enum check_result result, const char *hint,
               const char *format, ...) G_GNUC_PRINTF(5, 6);
void check_add_error(json_t *findings, const char *subject, enum check_result result,
                     const struct error *err);
void check_add_conditions(json_t *findings, const GArray *found); /* of store/check/conditions.h */
bool check_has_problem(const json_t *findings);
