#include "store/adopt/discover.h"

#include "base/embedded.h"
#include "store/query.h"

bool discover_tables(struct db *db, char *const *names, char *const *shapes, GStrv *likeliest, GStrv *others,
                     struct error *err)
{
    g_auto(db_params) params = {0};

    bind_untyped_array(&params, "names", (const char *const *)names);
    bind_untyped_array(&params, "shapes", (const char *const *)shapes);
    g_autoptr(pg_result) result = db_query_text(db, embedded_text("sql/table/candidates.sql"), &params, err);
    if (!result)
        return false;

    g_autoptr(GStrvBuilder) best = g_strv_builder_new();
    g_autoptr(GStrvBuilder) rest = g_strv_builder_new();
    int64_t best_rank = 1;

    for (int row = 0; row < result_rows(result); row++)
        best_rank = MAX(best_rank, result_int(result, row, 1));
    for (int row = 0; row < result_rows(result); row++)
        g_strv_builder_add(result_int(result, row, 1) == best_rank ? best : rest,
                           result_text(result, row, 0));
    *likeliest = g_strv_builder_end(best);
    *others = g_strv_builder_end(rest);
    return true;
}
