#include "store/adopt/discover.h"

#include "base/embedded.h"
#include "store/query.h"

static void candidate_clear(void *candidate)
{
    g_free(((struct candidate *)candidate)->name);
}

GArray *discover_tables(struct db *db, char *const *names, char *const *shapes, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_untyped_array(&params, "names", (const char *const *)names);
    bind_untyped_array(&params, "shapes", (const char *const *)shapes);
    g_autoptr(pg_result) result = db_query_text(db, embedded_text("sql/table/candidates.sql"), &params, err);
    if (!result)
        return NULL;

    GArray *found = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_array_set_clear_func(found, candidate_clear);
    for (int row = 0; row < result_rows(result); row++) {
        struct candidate candidate = {g_strdup(result_text(result, row, 0)), (int)result_int(result, row, 1)};

        g_array_append_val(found, candidate);
    }
    return found;
}
