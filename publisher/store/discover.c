#include "store/discover.h"

#include "base/embedded.h"
#include "store/query.h"

static void candidate_clear(void *candidate)
{
    g_free(((struct candidate *)candidate)->name);
}

static void add_list(db_params *params, char *const *items)
{
    GString *array = params_text_array(params);

    for (; *items; items++)
        array_add_text(array, *items);
}

GArray *discover_tables(struct db *db, char *const *names, char *const *shapes, struct error *err)
{
    g_auto(db_params) params = {0};

    add_list(&params, names);
    add_list(&params, shapes);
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
