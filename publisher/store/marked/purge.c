#include "store/marked/purge.h"

#include "store/query.h"

enum {
    STEP_BLOCKS = 256
};

static bool count(struct db *db, const char *statement, db_params *params, int64_t *value, struct error *err)
{
    g_autoptr(pg_result) result = db_query(db, statement, params, err);

    *value = result ? result_int(result, 0, 0) : 0;
    return result != NULL;
}

bool purge_oldest(struct db *db, int64_t retention_ms, struct purge_cursor *cursor, int64_t *purged,
                  struct error *err)
{
    g_auto(db_params) params = {0};

    params_int(&params, retention_ms);
    params_text(&params, *cursor->created_at ? cursor->created_at : "-infinity");
    params_int(&params, PURGE_STEP_ROWS);
    g_autoptr(pg_result) result = db_query(db, "pipeline/purge_oldest", &params, err);
    if (!result)
        return false;
    *purged = result_int(result, 0, 0);
    g_strlcpy(cursor->created_at, *purged < PURGE_STEP_ROWS ? "" : result_text(result, 0, 1),
              sizeof cursor->created_at);
    return true;
}

bool block_walk_step(struct db *db, struct block_walk *walk, struct error *err)
{
    if (walk->end >= walk->total) {
        walk->end = 0;
        if (!count(db, "pipeline/count_blocks", NULL, &walk->total, err))
            return false;
    }
    walk->first = walk->end;
    walk->end += STEP_BLOCKS;
    return true;
}

static bool purge_range(struct db *db, const char *first, const char *end, int64_t retention_ms,
                        bool only_count, int64_t *purged, struct error *err)
{
    g_auto(db_params) params = {0};

    params_int(&params, retention_ms);
    params_text(&params, first);
    params_text(&params, end);
    params_bool(&params, only_count);
    params_int(&params, PURGE_STEP_ROWS);
    *purged = 0;
    for (int64_t step; count(db, "pipeline/purge_blocks", &params, &step, err);) {
        *purged += step;
        if (only_count || step < PURGE_STEP_ROWS)
            return true;
    }
    return false;
}

bool purge_blocks(struct db *db, const struct block_walk *walk, int64_t retention_ms, bool only_count,
                  int64_t *purged, struct error *err)
{
    g_autofree char *first = g_strdup_printf("(%" G_GINT64_FORMAT ",0)", walk->first);
    g_autofree char *end = g_strdup_printf("(%" G_GINT64_FORMAT ",0)", walk->end);

    return purge_range(db, first, end, retention_ms, only_count, purged, err);
}

bool purge_row(struct db *db, const char *ctid, const char *next_ctid, int64_t retention_ms,
               struct error *err)
{
    int64_t purged;

    return purge_range(db, ctid, next_ctid, retention_ms, false, &purged, err);
}

bool rescue_blocks(struct db *db, const struct block_walk *walk, int64_t *rescued, struct error *err)
{
    g_auto(db_params) params = {0};
    g_autofree char *first = g_strdup_printf("(%" G_GINT64_FORMAT ",0)", walk->first);
    g_autofree char *end = g_strdup_printf("(%" G_GINT64_FORMAT ",0)", walk->end);

    params_text(&params, first);
    params_text(&params, end);
    return count(db, "pipeline/rescue", &params, rescued, err);
}
