#include "store/operator/changes.h"

#include "base/event.h"
#include "store/leases.h"
#include "store/operator/erasure.h"
#include "store/operator/plans.h"
#include "store/operator/rows.h"
#include "store/query.h"

#include <string.h>

static void bind_record(db_params *params, const struct change_record *record)
{
    bind_text(params, "change", record->id);
    bind_text(params, "author", record->author.name);
    bind_text(params, "reason", record->author.reason);
    bind_bool(params, "dry_run", record->dry_run);
    bind_int(params, "recorded", record->rows);
}

void changes_bind(db_params *params, const struct event_change *change, const char *plans)
{
    bind_int(params, "statuses", change->statuses);
    bind_text(params, "branch", change->branch);
    bind_text(params, "plans", plans);
    bind_bool(params, "only_dead_letters", change->only_dead_letters);
    bind_bool(params, "gives_up", change->effect == EFFECT_CANCEL || change->effect == EFFECT_ERASE);
}

/* An event that is cancelled is not sent. A row's lock sees to that where leases are written to rows. Where
 * they are kept beside the table, the relays are held while the change looks at their leases. So they are for
 * a change that writes to their entries. */
static json_t *apply(struct db *db, const struct event_change *change, bool dry_run, db_params *params,
                     struct error *err)
{
    static const char *const statements[] = {
        [EFFECT_RESEND] = "ops/resend", [EFFECT_CANCEL] = "ops/cancel", [EFFECT_ERASE] = "erase/rows"};
    const char *statement = statements[change->effect];
    bool erases = change->effect == EFFECT_ERASE;
    bool is_append_only;
    int64_t has_batches = 0;

    if (!db_is_append_only(db, &is_append_only, err) ||
        (change->effect == EFFECT_CANCEL && !db_count(db, "batches/in_use", NULL, &has_batches, err)))
        return NULL;
    if (dry_run || !(is_append_only || has_batches || erases || change->branch))
        return rows_query(db, statement, params, err);
    json_auto_t *outcomes = NULL;

    if (leases_hold(db, err) &&
        (!is_append_only || db_execute(db, "append_only/set_aside_changed", params, err)))
        outcomes = rows_query(db, statement, params, err);
    bool is_done = outcomes && (!erases || erasure_complete(db, outcomes, err));

    return leases_let_go(db, is_done, err) ? json_incref(outcomes) : NULL;
}

json_t *changes_apply(struct db *db, const struct settings *settings, struct change_record *record,
                      const struct event_change *change, const char *const *ids, struct error *err)
{
    g_autofree char *plans = change->branch ? plans_make(db, settings, change->branch, ids, err) : NULL;
    g_auto(db_params) params = {0};
    size_t i;
    json_t *row;

    if (change->branch && !plans)
        return NULL;
    bind_record(&params, record);
    changes_bind(&params, change, plans);
    bind_untyped_array(&params, "ids", ids);
    bind_int(&params, "new_status", change->effect == EFFECT_RESEND ? EVENT_PENDING : EVENT_CANCELLED);
    bind_text(&params, "action", change->action);
    json_t *outcomes = apply(db, change, record->dry_run, &params, err);

    json_array_foreach(outcomes, i, row)
    {
        record->rows += json_is_true(json_object_get(row, "is_recorded"));
    }
    return outcomes;
}

json_t *changes_pause(struct db *db, struct change_record *record, bool pause, const char *destination,
                      struct error *err)
{
    g_auto(db_params) params = {0};

    bind_record(&params, record);
    bind_text(&params, "destination", destination);
    json_t *pauses = rows_query(db, pause ? "ops/pause" : "ops/resume", &params, err);

    if (!record->dry_run)
        record->rows += (int64_t)json_array_size(pauses);
    return pauses;
}

bool changes_record_copies(struct db *db, struct change_record *record, const char *destination,
                           const char *const *ids, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_record(&params, record);
    bind_text(&params, "destination", destination);
    bind_untyped_array(&params, "ids", ids);
    if (!db_execute(db, "copies/record", &params, err))
        return false;
    record->rows += g_strv_length((char **)ids);
    return true;
}

bool changes_routes_differ(struct db *db, const struct fingerprints *ours, bool *differ, struct error *err)
{
    g_auto(db_params) params = {0};
    int64_t count;

    bind_int(&params, "routes", ours->routes);
    bind_int(&params, "full_routes", ours->full_routes);
    bind_bool(&params, "knows_urls", ours->knows_urls);
    bool is_known = db_count(db, "ops/routes_differ", &params, &count, err);

    *differ = count > 0;
    return is_known;
}

json_t *changes_recent_kinds(struct db *db, struct error *err)
{
    json_t *rows =
        db_layout(db, err) && db_begin(db, err) && db_script(db, "SET LOCAL lock_timeout = '500ms'", err)
            ? rows_query(db, "ops/recent_kinds", NULL, err)
            : NULL;

    db_rollback(db);
    return rows;
}

bool changes_keep_answer(struct db *db, const struct change_record *record, const json_t *answer,
                         struct error *err)
{
    g_auto(db_params) params = {0};
    g_autofree char *text = json_dumps(answer, JSON_COMPACT | JSON_ENSURE_ASCII);

    bind_record(&params, record);
    bind_text(&params, "answer", text);
    return db_execute(db, "ops/keep_answer", &params, err);
}

bool changes_lost_race(const struct change_record *record, const struct error *err)
{
    return record->rows == 0 && strcmp(err->code, "23505") == 0;
}

json_t *changes_find(struct db *db, const struct change_record *record, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_record(&params, record);
    json_auto_t *rows = rows_query(db, "ops/change_answer", &params, err);
    if (!rows)
        return NULL;
    return json_array_size(rows) ? json_incref(json_array_get(rows, 0)) : json_null();
}

json_t *changes_read(struct db *db, const char *id, int limit, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_text(&params, "id", id);
    bind_int(&params, "limit", limit);
    return rows_query(db, "ops/changes", &params, err);
}

json_t *changes_read_lines(struct db *db, int64_t before, int limit, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_int(&params, "before", before);
    bind_int(&params, "limit", limit);
    return rows_query(db, "ops/change_lines", &params, err);
}

json_t *changes_read_rows(struct db *db, int64_t number, int64_t after, int limit, struct error *err)
{
    g_auto(db_params) params = {0};

    bind_int(&params, "number", number);
    bind_int(&params, "after", after);
    bind_int(&params, "limit", limit);
    return rows_query(db, "ops/change_rows", &params, err);
}
