/* Counts what a change has done, and says it. */
#include "ops/change/parts.h"

#include "ops/members.h"

enum {
    SHOWN_SKIPS = 100
};

static bool erases(const struct work *work)
{
    return work->change->action == CHANGE_ERASE;
}

json_t *tally_blank(const struct work *work)
{
    json_t *blank = json_pack("{s:s, s:b, s:n, s:i, s:b, s:i, s:i, s:i, s:[]}", "action", work->action->name,
                              "dry_run", work->change->dry_run, "message", "matched", 0, "refused", false,
                              "changed", 0, "uncertain", 0, "skipped", 0, "skips");

    if (erases(work))
        json_object_update_new(blank,
                               json_pack("{s:i, s:i, s:[]}", "erased_before", 0, "remnants", 0, "remains"));
    if (work->change->to)
        json_object_update_new(blank, json_pack("{s:s?, s:n}", "to", work->change->to, "stopped"));
    return blank;
}

/* Why the event was left alone; NULL if it was not. */
static json_t *explain(const struct work *work, const char *outcome, const char *status)
{
    if (g_str_equal(outcome, "wrong_status"))
        return json_sprintf("it is %s%s, and %s is for %s events", status,
                            work->scope.branch ? " for that destination" : "", work->action->name,
                            work->action->scope);
    if (g_str_equal(outcome, "in_flight"))
        return json_string(erases(work) ? "it is in flight: erase it again when it has arrived or failed"
                                        : "too late: it is in flight");
    if (g_str_equal(outcome, "locked"))
        return json_string("another transaction has locked its row");
    if (g_str_equal(outcome, "erased"))
        return json_string("it was erased");
    return g_str_equal(outcome, "not_found") ? json_string("there is no such event") : NULL;
}

void tally_event(const struct work *work, const char *id, const char *outcome, const char *status)
{
    const char *const *ids = work->change->filter.ids;
    json_t *skips = json_object_get(work->result, "skips");
    json_auto_t *message = explain(work, outcome, status);

    /* Such a row was only selected in case its branch should match. */
    if (work->scope.branch && !(ids && *ids) && g_str_equal(outcome, "wrong_status"))
        return;
    if (work->bygone && (g_str_equal(outcome, "erased") || g_str_equal(outcome, "not_found")))
        g_ptr_array_add(work->bygone, g_strdup(id));
    if (erases(work) && g_str_equal(outcome, "erased")) {
        member_add(work->result, "erased_before", 1);
    } else if (message) {
        member_add(work->result, "skipped", 1);
        if (json_array_size(skips) < SHOWN_SKIPS)
            json_array_append_new(skips,
                                  json_pack("{s:s, s:s, s:O}", "id", id, "why", outcome, "message", message));
    } else {
        member_add(work->result, "changed", 1);
        member_add(work->result, "uncertain", g_str_equal(outcome, "uncertain"));
        if (work->counted) {
            g_string_append_len(work->counted->packed, id, (gssize)strlen(id) + 1);
            work->counted->total++;
        }
    }
}

static void tell_outcome(const struct work *work, GString *text)
{
    const struct change *change = work->change;
    const char *nothing = change->dry_run ? "Nothing would change" : "Nothing changed";
    const char *place = change->to ?: work->scope.branch;
    int64_t matched = member_int(work->result, "matched");
    int64_t changed = member_int(work->result, "changed");

    if (member_bool(work->result, "refused"))
        g_string_printf(text, "%s: %" G_GINT64_FORMAT " event%s, not the %" G_GINT64_FORMAT " expected.",
                        nothing, matched, matched == 1 ? " matches" : "s match", change->expect);
    else if (changed > 0 || member_is_set(work->result, "stopped"))
        g_string_printf(text, "%s%s %" G_GINT64_FORMAT " event%s%s%s.", change->dry_run ? "Would " : "",
                        change->dry_run ? work->action->name : work->action->done, changed,
                        changed == 1 ? "" : "s",
                        change->to ? " to "
                        : place    ? " for "
                                   : "",
                        place ?: "");
    else if (member_int(work->result, "remnants"))
        g_string_assign(text,
                        "Erased no event, but what the record of changes or the inbox still had of them.");
    else if (member_int(work->result, "skipped") || member_int(work->result, "erased_before"))
        g_string_printf(text, "%s.", nothing);
    else
        g_string_printf(text, "%s: no event that matches is left to %s.", nothing, work->action->name);
}

void tally_conclude(const struct work *work)
{
    static const char *const counts[][2] = {{"uncertain", "may have been sent all the same"},
                                            {"erased_before", "had been erased before"},
                                            {"skipped", "left alone"}};
    const json_t *stopped = json_object_get(work->result, "stopped");
    const json_t *remains = json_object_get(work->result, "remains");
    g_autoptr(GString) text = g_string_new(NULL);

    tell_outcome(work, text);
    if (json_is_object(stopped))
        g_string_append_printf(text, " It stopped short of all %" G_GINT64_FORMAT ", at event %s: %s.",
                               member_int(work->result, "matched"), member_text(stopped, "id"),
                               member_text(stopped, "reason"));
    for (size_t i = 0; i < G_N_ELEMENTS(counts); i++)
        if (member_int(work->result, counts[i][0]))
            g_string_append_printf(text, " %" G_GINT64_FORMAT " %s.", member_int(work->result, counts[i][0]),
                                   counts[i][1]);
    for (size_t i = 0; i < json_array_size(remains); i++)
        g_string_append_printf(text, " %s", json_string_value(json_array_get(remains, i)));
    json_object_set_new(work->result, "message", json_string(text->str));
}
