#include "store/marked/purge.h"

#include "store/query.h"

enum {
    STEP_BLOCKS = 256,
    STEP_ENTRIES = 1000,
};

bool purge_oldest(struct db *db, int64_t retention_ms, struct purge_cursor *cursor, int64_t *purged,
                  struct error *err)
{
    g_auto(db_params) params = {0};

    bind_int(&params, "retention_ms", retention_ms);
    bind_text(&params, "since", *cursor->created_at ? cursor->created_at : "-infinity");
    bind_int(&params, "limit", PURGE_STEP_ROWS);
    g_autoptr(pg_result) result = db_query(db, "janitor/purge_oldest", &params, err);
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
        if (!db_count(db, "janitor/count_blocks", NULL, &walk->total, err))
            return false;
    }
    walk->first = walk->end;
    walk->end += STEP_BLOCKS;
    return true;
}

static void bind_blocks(db_params *params, const struct block_walk *walk)
{
    g_autofree char *first = g_strdup_printf("(%" G_GINT64_FORMAT ",0)", walk->first);
    g_autofree char *end = g_strdup_printf("(%" G_GINT64_FORMAT ",0)", walk->end);

    bind_copy(params, "first", first);
    bind_copy(params, "end", end);
}

static bool purge_range(struct db *db, db_params *params, int64_t retention_ms, bool only_count,
                        int64_t *purged, struct error *err)
{
    bind_int(params, "retention_ms", retention_ms);
    bind_bool(params, "only_count", only_count);
    bind_int(params, "limit", PURGE_STEP_ROWS);
    *purged = 0;
    for (int64_t step; db_count(db, "janitor/purge_blocks", params, &step, err);) {
        *purged += step;
        if (only_count || step < PURGE_STEP_ROWS)
            return true;
    }
    return false;
}

bool purge_blocks(struct db *db, const struct block_walk *walk, int64_t retention_ms, bool only_count,
                  int64_t *purged, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_blocks(&params, walk);
    return purge_range(db, &params, retention_ms, only_count, purged, err);
}

bool purge_row(struct db *db, const char *ctid, const char *next_ctid, int64_t retention_ms,
               struct error *err)
{
    g_auto(db_params) params = {0};
    int64_t purged;

    bind_text(&params, "first", ctid);
    bind_text(&params, "end", next_ctid);
    return purge_range(db, &params, retention_ms, false, &purged, err);
}

bool audit_step(struct db *db, struct block_walk *walk, int64_t *rescued, struct error *err)
{
    g_autoptr(pg_result) place = db_query(db, "janitor/audit_place", NULL, err);
    g_auto(db_params) step = {0};
    g_auto(db_params) next = {0};

    if (result_rows(place) == 0)
        return place && error_set(err, ERROR_FAILED, "partition 0 has no row in the partitions table");
    *walk = (struct block_walk){.end = result_int(place, 0, 0)};
    if (!db_count(db, "janitor/count_blocks", NULL, &walk->total, err) || !block_walk_step(db, walk, err))
        return false;
    bind_blocks(&step, walk);
    bind_int(&step, "after", result_is_null(place, 0, 1) ? INT64_MIN : result_int(place, 0, 1));
    bind_int(&step, "limit", STEP_ENTRIES);
    g_autoptr(pg_result) reached = db_count(db, "janitor/rescue", &step, rescued, err)
                                       ? db_query(db, "janitor/audit_entries", &step, err)
                                       : NULL;

    bind_int(&next, "block", walk->end < walk->total ? walk->end : 0);
    bind_text(&next, "after", result_rows(reached) > 0 ? result_text(reached, 0, 0) : NULL);
    return reached && db_execute(db, "janitor/store_audit_place", &next, err);
}

static bool forget(struct db *db, const char *statement, struct error *err)
{
    for (int64_t bucket = INT64_MIN;;) {
        g_auto(db_params) params = {0};

        bind_int(&params, "bucket", bucket);
        g_autoptr(pg_result) next = db_query(db, statement, &params, err);

        if (!next || result_is_null(next, 0, 0))
            return next != NULL;
        bucket = result_int(next, 0, 0);
    }
}

bool purge_batches(struct db *db, struct error *err)
{
    int64_t has_batches;
    bool is_append_only;

    return db_count(db, "batches/in_use", NULL, &has_batches, err) &&
           db_is_append_only(db, &is_append_only, err) &&
           (!has_batches || forget(db, "janitor/forget_batches", err)) &&
           (!is_append_only || forget(db, "append_only/forget_receipts", err));
}
