#include "ops/change/change.h"

#include "ops/change/request.h"
#include "ops/members.h"
#include "store/operator/reports.h"
#include "store/operator/selection.h"

enum {
    CHUNK = 1000,
    SHOWN_SKIPS = 100,
    LOCK_TRIES = 50,
    LOCK_PAUSE_US = 20000,
};

static const struct action {
    const char *name;
    const char *done;
    int statuses;   /* what it changes */
    int when_named; /* and these too, if they are asked for by id or status */
    const char *scope;
} actions[] = {
    [CHANGE_RETRY] = {"retry", "Retried", STATUS_FAILED, 0, "failed"},
    [CHANGE_CANCEL] = {"cancel", "Cancelled", STATUS_PENDING | STATUS_FAILED, 0, "pending or failed"},
    [CHANGE_REPLAY] = {"replay", "Replayed", STATUS_PROCESSED, STATUS_CANCELLED, "processed or cancelled"},
    [CHANGE_REPAIR] = {"repair", "Repaired", STATUS_PROCESSED, 0, "processed"},
};

struct work {
    struct db *db;
    const struct settings *settings;
    const struct change *change;
    const struct action *action;
    int statuses; /* to select */

    struct change_record *record;
    json_t *result;
    id_list *counted; /* if set, it takes the ids of the events that count as changed */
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
        if (work->counted) {
            g_string_append_len(work->counted->packed, id, (gssize)strlen(id) + 1);
            work->counted->total++;
        }
    }
}

/* Workers lock rows for moments, so those are tried again, as is a deadlock over entries. It overwrites
 * `ids`.
 */
static bool change_chunk(const struct work *work, const char **ids, struct error *err)
{
    const struct event_change change = {.action = work->action->name,
                                        .cancels = work->change->action == CHANGE_CANCEL,
                                        .statuses = work->action->statuses | work->action->when_named};
    json_auto_t *kept = json_array();

    for (int tries = 1; ids[0]; tries++) {
        json_t *rows = changes_apply(work->db, work->record, &change, ids, err);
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

/* The statuses to select, or 0. Events named by id are all selected, to be told why they are left alone. */
static int check_request(const struct change *change, struct error *err)
{
    const struct action *action = &actions[change->action];
    const struct filter *filter = &change->filter;
    bool by_id = filter->ids && filter->ids[0];

    if (change->has_expect && change->expect < 0)
        return error_set(err, ERROR_USAGE, "the expected number of events cannot be negative");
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

static bool change_all(const struct work *work, id_list *ids, struct error *err)
{
    const struct progress *progress = &work->change->progress;

    while (ids->taken < ids->total) {
        g_autofree const char **chunk = id_list_take(ids, CHUNK);

        if (!change_chunk(work, chunk, err))
            return work->record->rows > 0 &&
                   error_hint(err, "%" G_GINT64_FORMAT " events were changed before this, and stay so",
                              work->record->rows);
        if (progress->report)
            progress->report(ids->taken, ids->total, progress->context);
    }
    return true;
}

/* What was confirmed is what is changed: a dry run names the events, and if they are as many as expected,
 * those are changed and no others, whatever has come to match since. */
static bool change_as_expected(const struct work *work, id_list *ids, struct error *err)
{
    g_auto(id_list) counted = {.packed = g_string_new(NULL)};
    struct change_record no_record = *work->record;
    struct work dry_run = *work;

    no_record.dry_run = true;
    dry_run.record = &no_record;
    dry_run.counted = &counted;
    if (!change_all(&dry_run, ids, err))
        return false;
    bool is_refused = counted.total != work->change->expect;

    json_object_set_new(work->result, "matched", json_integer(counted.total));
    json_object_set_new(work->result, "refused", json_boolean(is_refused));
    if (work->change->dry_run && !is_refused)
        return true;
    json_object_update_new(work->result, json_pack("{s:i, s:i}", "changed", 0, "uncertain", 0));
    return is_refused || change_all(work, &counted, err);
}

static const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static json_t *message_of(const struct work *work)
{
    const struct change *change = work->change;
    const char *nothing = change->dry_run ? "Nothing would change" : "Nothing changed";
    int64_t matched = member_int(work->result, "matched");
    int64_t changed = member_int(work->result, "changed");
    int64_t skipped = member_int(work->result, "skipped");
    g_autoptr(GString) text = g_string_new(NULL);

    if (member_bool(work->result, "refused"))
        g_string_printf(text, "%s: %" G_GINT64_FORMAT " event%s, not the %" G_GINT64_FORMAT " expected.",
                        nothing, matched, matched == 1 ? " matches" : "s match", change->expect);
    else if (changed > 0)
        g_string_printf(text, "%s%s %" G_GINT64_FORMAT " event%s.", change->dry_run ? "Would " : "",
                        change->dry_run ? work->action->name : work->action->done, changed, plural(changed));
    else if (skipped > 0)
        g_string_printf(text, "%s.", nothing);
    else
        g_string_printf(text, "%s: no event that matches is left to %s.", nothing, work->action->name);
    if (member_int(work->result, "uncertain"))
        g_string_append_printf(text, " %" G_GINT64_FORMAT " may have been sent all the same.",
                               member_int(work->result, "uncertain"));
    if (skipped > 0)
        g_string_append_printf(text, " %" G_GINT64_FORMAT " left alone.", skipped);
    return json_string(text->str);
}

static bool work_on(struct change_record *record, json_t *result, const void *context, struct error *err)
{
    struct work work = *(const struct work *)context;
    const struct change *change = work.change;
    g_auto(id_list) ids = {0};

    work.record = record;
    work.result = result;
    /* Cancelling a failed event releases those behind it, so they are cancelled first. */
    if (!skip_unknown_ids(&work, err) ||
        !id_list_select(&ids, work.db, work.settings, &change->filter, work.statuses,
                        change->action == CHANGE_CANCEL, err) ||
        !(change->has_expect ? change_as_expected : change_all)(&work, &ids, err))
        return false;
    if (!change->has_expect)
        json_object_set(result, "matched", json_object_get(result, "changed"));
    json_object_set_new(result, "message", message_of(&work));
    return true;
}

static json_t *arguments_of(const struct change *change)
{
    const struct filter *filter = &change->filter;
    const char *const texts[] = {filter->status, filter->event_type, filter->key,   filter->destination,
                                 filter->error,  filter->since,      filter->until, filter->correlation_id};
    json_t *arguments = json_pack("[s, I]", actions[change->action].name,
                                  (json_int_t)(change->has_expect ? change->expect : -1));

    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++)
        json_array_append_new(arguments, json_string(texts[i]) ?: json_null());
    for (const char *const *id = filter->ids; id && *id; id++)
        json_array_append_new(arguments, json_string(*id));
    return arguments;
}

json_t *ops_change(struct db *db, const struct settings *settings, const struct change *change,
                   struct error *err)
{
    const struct work work = {db, settings, change, &actions[change->action],
                              .statuses = check_request(change, err)};
    json_auto_t *arguments = arguments_of(change);
    json_auto_t *blank = json_pack("{s:s, s:b, s:n, s:i, s:b, s:i, s:i, s:i, s:[]}", "action",
                                   work.action->name, "dry_run", change->dry_run, "message", "matched", 0,
                                   "refused", false, "changed", 0, "uncertain", 0, "skipped", 0, "skips");
    const struct request request = {change->request_id, arguments, change->author,
                                    change->dry_run,    work_on,   &work};

    return work.statuses ? request_run(db, &request, blank, err) : NULL;
}
