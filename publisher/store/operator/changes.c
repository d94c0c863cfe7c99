#include "store/operator/changes.h"

#include "store/leases.h"
#include "store/operator/rows.h"
#include "store/query.h"

static bool set_aside(struct db *db, int statuses, const char *const *ids, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_int(&params, "statuses", statuses);
    json_auto_t *count = rows_of_ids(db, "append_only/set_aside_changed", &params, ids, err);

    return count != NULL;
}

/* An event that is cancelled is not sent. A row's lock sees to that where leases are written to rows. Where
 * they are kept beside the table, the relays are held while the change looks at their leases. */
json_t *changes_apply(struct db *db, const struct event_change *change, const char *const *ids,
                      struct error *err)
{
    const char *statement = change->cancels ? "ops/cancel" : "ops/resend";
    g_auto(db_params) params = {0};
    bool is_append_only;
    int64_t has_batches = 0;

    bind_int(&params, "statuses", change->statuses);
    bind_bool(&params, "dry_run", change->dry_run);
    bind_text(&params, "action", change->action);
    bind_text(&params, "author", change->author.name);
    bind_text(&params, "reason", change->author.reason);
    if (!db_is_append_only(db, &is_append_only, err) ||
        (change->cancels && !db_count(db, "batches/in_use", NULL, &has_batches, err)))
        return NULL;
    if (change->dry_run || !(is_append_only || has_batches))
        return rows_of_ids(db, statement, &params, ids, err);
    json_auto_t *outcomes = NULL;

    if (leases_hold(db, err) && (!is_append_only || set_aside(db, change->statuses, ids, err)))
        outcomes = rows_of_ids(db, statement, &params, ids, err);
    return leases_let_go(db, outcomes != NULL, err) ? json_incref(outcomes) : NULL;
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
