/* A statement's parameters. Declare with `g_auto(db_params) params = {0};`. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    DB_MAX_PARAMS = 32
};

typedef struct {
    int count;
    const char *names[DB_MAX_PARAMS];
    const char *values[DB_MAX_PARAMS];
    int lengths[DB_MAX_PARAMS];
    int formats[DB_MAX_PARAMS];
    GString *owned[DB_MAX_PARAMS];
} db_params;

void params_clear(db_params *params);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(db_params, params_clear)

/* Each gives the parameter :name its value; the name is not copied. A statement ignores those that it lacks.
 */
void bind_text(db_params *params, const char *name, const char *text); /* not copied; NULL is SQL's NULL */
void bind_int(db_params *params, const char *name, int64_t value);
void bind_bool(db_params *params, const char *name, bool value);
void bind_copy(db_params *params, const char *name, const char *text); /* as bind_text, but copied */

/* Binds a NULL-terminated list as an array whose type the statement decides, as it must for ids. A NULL list
 * is empty. */
void bind_untyped_array(db_params *params, const char *name, const char *const *values);

/* These bind an empty bigint[], text[], tid[], xid[] or bytea, which `params` owns, for the caller to fill.
 */
GString *bind_int_array(db_params *params, const char *name);
GString *bind_text_array(db_params *params, const char *name);
GString *bind_tid_array(db_params *params, const char *name);
GString *bind_xid_array(db_params *params, const char *name);
GString *bind_bytes(db_params *params, const char *name);
void array_add_int(GString *array, int64_t value);
void array_add_text(GString *array, const char *text);
void array_add_bytes(GString *array, const char *bytes, int32_t length);
void array_add_null(GString *array);

/* Replaces each :name in `sql` by a number, and appends the names to `names` in that order. */
char *params_number(const char *sql, GPtrArray *names);

/* The parameters in the order of `names`, each of which must be bound. They point into `params`. */
db_params params_arrange(db_params *params, const GPtrArray *names);
