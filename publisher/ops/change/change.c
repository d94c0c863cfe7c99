#include "ops/change/change.h"

#include "ops/members.h"
#include "store/operator/reports.h"
#include "store/operator/selection.h"

enum {
    CHUNK = 1000,
    SHOWN_SKIPS = 100,
    LOCK_TRIES = 50,
    LOCK_PAUSE_US = 20000,
    MAX_NOTE_BYTES = 2000,
};

static const struct action {
    const char *name;
    int statuses;   /* what it changes */
    int when_named; /* and these too, if they are asked for by id or status */
    const char *scope;
} actions[] = {
    [CHANGE_RETRY] = {"retry", STATUS_FAILED, 0, "failed"},
    [CHANGE_CANCEL] = {"cancel", STATUS_PENDING | STATUS_FAILED, 0, "pending or failed"},
    [CHANGE_REPLAY] = {"replay", STATUS_PROCESSED, STATUS_CANCELLED, "processed or cancelled"},
    [CHANGE_REPAIR] = {"repair", STATUS_PROCESSED, 0, "processed"},
};

struct work {
    struct db *db;
    const struct change *change;
    const struct action *action;
    json_t *result;
};

static void skip(const struct work *work, const char *id, const char *why, json_t *message)
{
    json_t *skips = json_object_get(work->result, "skips");

    member_add(work->result, "skipped", 1);
    if (json_array_size(skips) < SHOWN_SKIPS)
        json_array_append_new(skips, json_pack("{s:s, s:s, s:O}", "id", id, "why", why, "message", message));
    json_decref(message);
}

static void count_outcome(const struct work *work, const json_t *row)
{
    const char *id = member_text(row, "id");
    const char *outcome = member_text(row, "outcome");

    if (member_is(row, "outcome", "wrong_status")) {
        skip(work, id, outcome,
             json_sprintf("it is %s, and %s is for %s events", member_text(row, "status"), work->action->name,
                          work->action->scope));
    } else if (member_is(row, "outcome", "in_flight")) {
        skip(work, id, outcome, json_string("too late: it is in flight"));
    } else if (member_is(row, "outcome", "locked")) {
        skip(work, id, outcome, json_string("another transaction has locked its row"));
    } else {
        member_add(work->result, "changed", 1);
        member_add(work->result, "uncertain", member_is(row, "outcome", "uncertain"));
    }
}

/* Workers lock rows for moments, so those are tried again, as is a deadlock over entries. It overwrites
 * `ids`.
 */
static bool change_chunk(const struct work *work, const char **ids, struct error *err)
{
    const struct event_change change = {.action = work->action->name,
                                        .cancels = work->change->action == CHANGE_CANCEL,
                                        .statuses = work->action->statuses | work->action->when_named,
                                        .dry_run = work->change->dry_run,
                                        .author = work->change->author};
    json_auto_t *kept = json_array();

    for (int tries = 1; ids[0]; tries++) {
        json_t *rows = changes_apply(work->db, &change, ids, err);
        size_t left = 0;
        size_t i;
        json_t *row;

        if (!rows && strcmp(err->code, "40P01") == 0 && tries < LOCK_TRIES)
            continue;
        if (!rows)
            return false;
        json_array_append_new(kept, rows);
        json_array_foreach(rows, i, row)
        {
            if (tries < LOCK_TRIES && member_is(row, "outcome", "locked"))
                ids[left++] = member_text(row, "id");
            else
                count_outcome(work, row);
        }
        ids[left] = NULL;
        if (left)
            g_usleep(LOCK_PAUSE_US);
    }
    return true;
}

static bool skip_unknown_ids(const struct work *work, struct error *err)
{
    json_auto_t *rows = report_unknown_ids(work->db, work->change->filter.ids, err);
    size_t i;
    json_t *row;

    json_array_foreach(rows, i, row)
    {
        skip(work, member_text(row, "id"), "not_found", json_string("there is no such event"));
    }
    return rows != NULL;
}

static bool check_author(const struct author *author, struct error *err)
{
    if (author->reason && strlen(author->reason) > MAX_NOTE_BYTES)
        return error_set(err, ERROR_USAGE, "the reason is longer than %d bytes", MAX_NOTE_BYTES);
    return true;
}

/* The statuses to select, or 0. Events named by id are all selected, to be told why they are left alone. */
static int check_request(const struct change *change, struct error *err)
{
    const struct action *action = &actions[change->action];
    const struct filter *filter = &change->filter;
    bool by_id = filter->ids && filter->ids[0];

    if (!check_author(&change->author, err))
        return 0;
    if (!change->all && filter_is_empty(filter)) {
        error_set(err, ERROR_USAGE, "say which events to %s", action->name);
        return error_hint(err, "give ids, a filter or --all; --dry-run shows what would change");
    }
    if (filter->error && !*filter->error)
        return error_set(err, ERROR_USAGE, "an empty error would match every error");
    int statuses = selection_statuses(filter, by_id ? STATUS_ANY : action->statuses, err);
    if (statuses && !(statuses & (action->statuses | action->when_named)))
        return error_set(err, ERROR_USAGE, "%s is for %s events, not %s ones", action->name, action->scope,
                         filter->status);
    return statuses;
}

json_t *ops_change(struct db *db, const struct settings *settings, const struct change *change,
                   struct error *err)
{
    const struct action *action = &actions[change->action];
    json_auto_t *result = json_pack("{s:s, s:b, s:i, s:i, s:i, s:[]}", "action", action->name, "dry_run",
                                    change->dry_run, "changed", 0, "uncertain", 0, "skipped", 0, "skips");
    const struct work work = {db, change, action, result};
    g_auto(id_list) ids = {0};
    int statuses = check_request(change, err);

    /* Cancelling a failed event releases those behind it, so they are cancelled first. */
    if (!statuses || !skip_unknown_ids(&work, err) ||
        !id_list_select(&ids, db, settings, &change->filter, statuses, change->action == CHANGE_CANCEL, err))
        return NULL;
    while (ids.taken < ids.total) {
        g_autofree const char **chunk = id_list_take(&ids, CHUNK);

        if (!change_chunk(&work, chunk, err)) {
            if (member_int(result, "changed") && !change->dry_run)
                error_hint(err, "%" G_GINT64_FORMAT " events were changed before this, and stay so",
                           member_int(result, "changed"));
            return NULL;
        }
        if (change->progress.report)
            change->progress.report(ids.taken, ids.total, change->progress.context);
    }
    return json_incref(result);
}

json_t *ops_pause(struct db *db, bool pause, const char *destination, const struct author *author,
                  struct error *err)
{
    if (destination && (!*destination || strlen(destination) > MAX_NOTE_BYTES)) {
        error_set(err, ERROR_USAGE, "a destination's name has 1 to %d bytes", MAX_NOTE_BYTES);
        error_hint(err, "leave the destination out to mean all of them");
        return NULL;
    }
    if (!check_author(author, err))
        return NULL;
    json_auto_t *changed = changes_pause(db, pause, destination, author, err);
    json_t *pauses = changed ? report_pauses(db, err) : NULL;
    if (!pauses)
        return NULL;
    return json_pack("{s:s, s:s?, s:b, s:o}", "action", pause ? "pause" : "resume", "destination",
                     destination, "changed", json_array_size(changed) > 0, "pauses", pauses);
}
