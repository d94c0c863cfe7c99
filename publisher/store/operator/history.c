#include "store/operator/history.h"

#include "store/query.h"

#include <stdlib.h>

#define NO_PRIVILEGE "42501"

enum {
    MOST_POINTS = 288
};

bool history_is_refused(const struct error *err)
{
    return g_str_equal(err->code, NO_PRIVILEGE);
}

/* It asks first, so that a role without the grant leaves no errors in PostgreSQL's log. */
static pg_result *run(struct db *db, const char *statement, db_params *params, struct error *err)
{
    g_autoptr(pg_result) grant = db_query(db, "history/grant", NULL, err);

    bind_int(params, "most", HISTORY_DESTINATIONS + 1);
    if (result_rows(grant) == 0)
        return grant ? db_query(db, statement, params, err) : NULL;
    error_set(err, ERROR_FAILED, "this role lacks the grant for the history, so the page has no charts");
    error_hint(err, "run as the table's owner: %s", result_text(grant, 0, 0));
    g_strlcpy(err->code, NO_PRIVILEGE, sizeof err->code);
    return NULL;
}

bool history_record(struct db *db, const struct history_look *look, struct error *err)
{
    g_auto(db_params) params = {0};
    char *figures = json_dumps(look->figures, JSON_COMPACT);

    bind_copy(&params, "figures", figures);
    free(figures);
    bind_int(&params, "elapsed_ms", MAX(look->elapsed_ms, 1));
    bind_int(&params, "watched_ms", look->watched_ms);
    g_autoptr(pg_result) result = run(db, "history/record", &params, err);

    return result != NULL;
}

json_t *history_read(struct db *db, const char *destination, int hours, struct error *err)
{
    g_auto(db_params) params = {0};
    int step_minutes = (hours * 60 + MOST_POINTS - 1) / MOST_POINTS;

    bind_text(&params, "destination", destination ?: "");
    bind_int(&params, "hours", hours);
    bind_int(&params, "step_minutes", step_minutes);
    g_autoptr(pg_result) result = run(db, "history/read", &params, err);

    return result ? json_pack("{s:i, s:o}", "step_seconds", step_minutes * 60, "points", result_json(result))
                  : NULL;
}
