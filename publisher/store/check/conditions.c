#include "store/check/conditions.h"

#include "base/embedded.h"
#include "store/query.h"
#include "store/table/layout.h"

#include <string.h>

static void add(GArray *findings, enum level level, const char *subject, const struct error *what)
{
    g_array_append_vals(findings, &(struct finding){level, subject, *what}, 1);
}

/* A statement that the server refuses has found something too. One that it does not answer has not. */
static bool add_refusal(GArray *findings, enum level level, const char *subject, const struct error *err)
{
    if (err->kind == ERROR_UNAVAILABLE || strcmp(err->code, "57014") == 0 || error_is_locked_out(err))
        return false;
    add(findings, level, subject, err);
    return true;
}

static bool test_grants(struct db *db, const struct settings *publisher, GArray *findings, struct error *err)
{
    /* Not db_query, whose layout already needs some of the rights. */
    const struct database_settings *settings = db_settings(db);
    g_autoptr(owned_table) table = table_describe(db_connection(db), "database.table", settings->table, err);
    struct layout *layout = table && table->sequence ? layout_new(table, settings, err) : NULL;

    if (!layout)
        return err->kind != ERROR_UNAVAILABLE;
    g_auto(db_params) params = {0};

    bind_text(&params, "table", table->name);
    bind_bool(&params, "deletes", publisher->retention.processed_ms != DURATION_FOREVER);
    bind_bool(&params, "stamps", settings_stamp_rows(publisher));
    g_autoptr(pg_result) result =
        layout_query(layout, db_connection(db), "{include:check/grants}", &params, err);
    layout_free(layout);
    if (result && !result_text(result, 0, 0))
        return true;
    if (result) {
        error_set(err, ERROR_FAILED, "the role lacks rights that the publisher needs");
        error_hint(err, "as the table's owner, run %s", result_text(result, 0, 0));
    }
    return add_refusal(findings, LEVEL_PROBLEM, "grants", err);
}

static enum level level_named(const char *name)
{
    return strcmp(name, "stop") == 0      ? LEVEL_STOP
           : strcmp(name, "problem") == 0 ? LEVEL_PROBLEM
                                          : LEVEL_WARNING;
}

static bool test_file(struct db *db, const char *path, GArray *findings, struct error *err)
{
    g_autofree char *name = g_strndup(path + strlen("sql/"), strlen(path) - strlen("sql/.sql"));
    g_autoptr(pg_result) result = db_query(db, name, NULL, err);

    if (!result)
        return add_refusal(findings, LEVEL_PROBLEM, "schema", err);
    for (int row = 0; row < result_rows(result); row++) {
        error_set(err, ERROR_FAILED, "%s", result_text(result, row, 1));
        error_hint(err, "%s", result_bytes(result, row, 2));
        add(findings, level_named(result_text(result, row, 0)), "schema", err);
    }
    return true;
}

static bool test_schema(struct db *db, const char *left_out, GArray *findings, struct error *err)
{
    bool lacks_grants = findings->len > 0;

    if (!db_renew_layout(db, err))
        return (lacks_grants && strcmp(err->code, "42501") == 0) ||
               add_refusal(findings, LEVEL_STOP, "schema", err);
    for (const struct embedded_file *file = embedded_files; file->path; file++)
        if (g_str_has_prefix(file->path, "sql/conditions/") && g_strcmp0(file->path, left_out) != 0 &&
            !test_file(db, file->path, findings, err))
            return false;
    return true;
}

static int worst_first(const void *one, const void *other)
{
    return (int)((const struct finding *)other)->level - (int)((const struct finding *)one)->level;
}

static GArray *test(struct db *db, const struct settings *publisher, const char *left_out, struct error *err)
{
    g_autoptr(GArray) findings = g_array_new(FALSE, FALSE, sizeof(struct finding));

    if (publisher && !test_grants(db, publisher, findings, err))
        return NULL;
    if (!test_schema(db, left_out, findings, err))
        return NULL;
    g_array_sort(findings, worst_first);
    return g_steal_pointer(&findings);
}

GArray *conditions_test(struct db *db, const struct settings *publisher, struct error *err)
{
    return test(db, publisher, NULL, err);
}

GArray *conditions_watch(struct db *db, const struct settings *publisher, struct error *err)
{
    return test(db, publisher, publisher->is_named ? "sql/conditions/exposure.sql" : NULL, err);
}

const struct finding *conditions_problem(const GArray *findings)
{
    const struct finding *worst = findings->len > 0 ? &g_array_index(findings, struct finding, 0) : NULL;

    return worst && worst->level > LEVEL_WARNING ? worst : NULL;
}

bool conditions_hold(struct db *db, const struct settings *settings, struct error *err)
{
    g_autoptr(GArray) findings = conditions_test(db, settings, err);
    const struct finding *problem = findings ? conditions_problem(findings) : NULL;

    if (problem) {
        *err = problem->what;
        err->kind = ERROR_FAILED;
    }
    return findings && !problem;
}
