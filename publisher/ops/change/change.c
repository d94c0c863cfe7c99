#include "ops/change/change.h"

#include "ops/change/parts.h"
#include "ops/change/request.h"
#include "ops/members.h"
#include "store/operator/reports.h"

enum {
    CHUNK = 1000,
    ERASE_CHUNK = 200, /* its rows stay locked while their payloads are freed, and those may be large */
    LOCK_TRIES = 50,
    LOCK_PAUSE_US = 20000,
};

static const struct action actions[] = {
    [CHANGE_RETRY] = {"retry", "Retried", EFFECT_RESEND, STATUS_FAILED, 0, "failed"},
    [CHANGE_CANCEL] = {"cancel", "Cancelled", EFFECT_CANCEL, STATUS_PENDING | STATUS_FAILED, 0,
                       "pending or failed"},
    [CHANGE_REPLAY] = {"replay", "Replayed", EFFECT_RESEND, STATUS_PROCESSED, STATUS_CANCELLED,
                       "processed or cancelled"},
    [CHANGE_COPY] = {"copy", "Copied", EFFECT_NONE, STATUS_PROCESSED, STATUS_CANCELLED,
                     "processed or cancelled"},
    [CHANGE_ERASE] = {"erase", "Erased", EFFECT_ERASE, STATUS_ANY, 0, "all"},
    [CHANGE_REPAIR] = {"repair", "Repaired", EFFECT_RESEND, STATUS_PROCESSED, 0, "processed"},
};

/* Workers lock rows for moments. An event is seldom in flight for longer, and can be erased afterwards. */
static bool is_worth_waiting_for(const struct work *work, const json_t *row)
{
    return member_is(row, "outcome", "locked") ||
           (member_is(row, "outcome", "in_flight") && work->action->effect == EFFECT_ERASE &&
            !work->is_impatient);
}

/* It also tries again after a deadlock over entries. It overwrites `ids`. */
static bool change_chunk(struct work *work, const char **ids, struct error *err)
{
    json_auto_t *kept = json_array();

    for (int tries = 1; ids[0]; tries++) {
        json_t *rows = changes_apply(work->db, work->settings, work->record, &work->scope, ids, err);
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
            if (tries < LOCK_TRIES && is_worth_waiting_for(work, row)) {
                ids[left++] = member_text(row, "id");
            } else {
                tally_event(work, member_text(row, "id"), member_text(row, "outcome"),
                            member_text(row, "status"));
                work->is_impatient |= member_is(row, "outcome", "in_flight");
            }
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
        tally_event(work, member_text(row, "id"), "not_found", NULL);
    }
    return rows != NULL;
}

/* The statuses that are asked for, or 0. Events named by id are all selected, to be told why they are left
 * alone. */
static int check_request(const struct change *change, struct error *err)
{
    const struct action *action = &actions[change->action];
    const struct filter *filter = &change->filter;
    bool by_id = filter->ids && filter->ids[0];

    if (change->has_expect && change->expect < 0)
        return error_set(err, ERROR_USAGE, "the expected number of events cannot be negative");
    if ((!change->all || change->action == CHANGE_ERASE) && filter_is_empty(filter)) {
        error_set(err, ERROR_USAGE, "say which events to %s", action->name);
        return error_hint(err, "give %s; --dry-run shows what would change",
                          change->action == CHANGE_ERASE ? "ids or a filter" : "ids, a filter or --all");
    }
    if (filter->error && !*filter->error)
        return error_set(err, ERROR_USAGE, "an empty error would match every error");
    int statuses = selection_statuses(filter, by_id ? STATUS_ANY : action->statuses, err);
    if (statuses && !(statuses & (action->statuses | action->when_named)))
        return error_set(err, ERROR_USAGE, "%s is for %s events, not %s ones", action->name, action->scope,
                         filter->status);
    return statuses;
}

/* With a destination, a status is that of the event's branch. Its row may then have any that is less far on.
 */
static void define_scope(struct work *work, int asked)
{
    const struct filter *filter = &work->change->filter;
    const struct action *action = work->action;
    const char *branch = action->effect == EFFECT_ERASE ? NULL : filter->destination;

    work->scope = (struct event_change){action->name, action->effect, action->statuses | action->when_named,
                                        branch, branch && g_strcmp0(filter->status, "dead-lettered") == 0};
    work->statuses = asked;
    if (!branch)
        return;
    work->scope.statuses &= asked;
    if (asked & STATUS_PROCESSED)
        work->statuses |= STATUS_CANCELLED;
    if (asked != STATUS_FAILED)
        work->statuses |= STATUS_PENDING | STATUS_FAILED;
}

static bool change_all(struct work *work, id_list *ids, struct error *err)
{
    const struct progress *progress = &work->change->progress;

    while (ids->taken < ids->total && !member_is_set(work->result, "stopped")) {
        g_autofree const char **chunk =
            id_list_take(ids, work->action->effect == EFFECT_ERASE ? ERASE_CHUNK : CHUNK);

        if (!(work->sender ? copy_chunk(work, chunk, err) : change_chunk(work, chunk, err)))
            return member_int(work->result, "changed") && !work->record->dry_run &&
                   error_hint(err, "%" G_GINT64_FORMAT " events were %s", member_int(work->result, "changed"),
                              work->sender ? "copied before this" : "changed before this, and stay so");
        if (progress->report)
            progress->report(ids->taken, ids->total, progress->context);
    }
    return true;
}

/* What was confirmed is what is changed: a dry run names the events, and if they are as many as expected,
 * those are changed and no others, whatever has come to match since. */
static bool change_as_expected(struct work *work, id_list *ids, struct error *err)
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

static bool work_on(struct change_record *record, json_t *result, const void *context, struct error *err)
{
    struct work work = *(const struct work *)context;
    const struct change *change = work.change;
    g_auto(id_list) ids = {0};
    g_autoptr(GPtrArray) bygone = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(owned_sender) sender = change->to ? sender_new(work.settings, change->to) : NULL;
    g_autoptr(owned_copier) copier = change->to ? copier_new(work.settings, change->to) : NULL;

    work.copier = copier;
    work.sender = sender;
    work.bygone = change->action == CHANGE_ERASE && change->filter.ids ? bygone : NULL;
    work.record = record;
    work.result = result;
    /* Cancelling a failed event releases those behind it, so they are cancelled first. */
    if (!skip_unknown_ids(&work, err) ||
        !id_list_select(&ids, work.db, work.settings, &change->filter, work.statuses,
                        work.action->effect == EFFECT_CANCEL || work.action->effect == EFFECT_ERASE, err) ||
        !(change->has_expect ? change_as_expected : change_all)(&work, &ids, err) ||
        (change->action == CHANGE_ERASE && !erase_the_rest(&work, err)))
        return false;
    if (!change->has_expect)
        member_add(result, "matched",
                   member_is_set(result, "stopped") ? ids.total : member_int(result, "changed"));
    tally_conclude(&work);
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
    struct work work = {db, settings, change, .action = &actions[change->action]};
    int statuses = check_request(change, err);

    if (!statuses || (change->to && !copy_check(settings, change->to, err)))
        return NULL;
    define_scope(&work, statuses);
    json_auto_t *arguments = arguments_of(change);
    json_auto_t *blank = tally_blank(&work);
    const struct request request = {change->request_id, arguments, change->author,
                                    change->dry_run,    work_on,   &work};

    return request_run(db, &request, blank, err);
}
