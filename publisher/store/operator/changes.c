#include "store/operator/changes.h"

#include "store/operator/rows.h"

json_t *changes_apply(struct db *db, const struct event_change *change, const char *const *ids,
                      struct error *err)
{
    g_auto(db_params) params = {0};

    bind_int(&params, "statuses", change->statuses);
    bind_bool(&params, "dry_run", change->dry_run);
    bind_text(&params, "action", change->action);
    bind_text(&params, "author", change->author.name);
    bind_text(&params, "reason", change->author.reason);
    return rows_of_ids(db, change->cancels ? "ops/cancel" : "ops/resend", &params, ids, err);
}

json_t *changes_pause(struct db *db, bool pause, const char *destination, const struct author *author,
                      struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "destination", destination);
    bind_text(&params, "author", author->name);
    bind_text(&params, "reason", author->reason);
    return rows_query(db, pause ? "ops/pause" : "ops/resume", &params, err);
}

json_t *changes_read(struct db *db, const char *id, int limit, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "id", id);
    bind_int(&params, "limit", limit);
    return rows_query(db, "ops/changes", &params, err);
}
