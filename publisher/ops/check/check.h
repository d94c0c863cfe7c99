/* Tests the servers against the settings, and changes nothing on them. Any one thread.
 *
 * `findings` is a JSON array, to which each test adds {"subject", "result", "message", "hint"}. */
#pragma once

#include "base/settings.h"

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
size_t check_count(const json_t *findings, enum check_result result);

/* The database, its schema and grants, the HTTP routes, the brokers and the topics. */
void check_servers(json_t *findings, const struct settings *settings);

/* Its last part. `topics` has names as its keys. */
void check_kafka(json_t *findings, const struct settings *settings, GTree *topics);
