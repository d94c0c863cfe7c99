/* Tests the servers against the settings, and changes nothing on them. Any one thread.
 *
 * `findings` is a JSON array, to which each test adds {"subject", "result", "message", "hint"}. */
#pragma once

#include "core/settings.h"

#include <jansson.h>

enum verdict {
    VERDICT_OK,
    VERDICT_SKIPPED, /* an earlier problem is in the way */
    VERDICT_WARNING,
    VERDICT_PROBLEM,
};

/* `hint` may be NULL. */
void check_add(json_t *findings, const char *subject, enum verdict verdict, const char *hint,
               const char *format, ...) G_GNUC_PRINTF(5, 6);
void check_add_error(json_t *findings, const char *subject, enum verdict verdict, const struct error *err);
void check_add_conditions(json_t *findings, const GArray *found); /* of store/conditions.h */
size_t check_count(const json_t *findings, enum verdict verdict);

/* The database, its schema and grants, the HTTP routes, the brokers and the topics. */
void check_servers(json_t *findings, const struct settings *settings);

/* Its last part. `topics` has names as its keys. */
void check_kafka(json_t *findings, const struct settings *settings, GTree *topics);
