#include "ops/change/pause.h"

#include "base/spelling.h"
#include "ops/change/request.h"
#include "ops/members.h"
#include "relay/route.h"
#include "store/operator/reports.h"

struct work {
    struct db *db;
    const struct settings *settings;
    const struct pause_change *change;
};

static void add_name(json_t *names, const char *name)
{
    if (name && !strpbrk(name, "{("))
        json_object_set_new(names, name, json_true());
}

/* The destinations that routes name or that recent events have, as an object's members; NULL if unknown. */
static json_t *destinations_in_use(const struct work *work)
{
    const struct settings *settings = work->settings;
    struct error ignored;
    json_auto_t *kinds = changes_recent_kinds(work->db, &ignored);
    g_autoptr(event_router) router = router_new(settings);
    json_t *names = kinds ? json_object() : NULL;
    size_t i;
    json_t *kind;

    add_name(names, settings->kafka.default_topic);
    for (i = 0; i < settings->route_count; i++)
        add_name(names, settings->routes[i].url ? settings->routes[i].name : settings->routes[i].topic);
    json_array_foreach(kinds, i, kind)
    {
        const struct event event = {.event_type = member_text(kind, "event_type"),
                                    .topic = member_text(kind, "topic")};
        const GArray *targets = event.event_type ? router_route(router, &event) : NULL;

        add_name(names, member_text(kind, "destination"));
        for (guint j = 0; targets && j < targets->len; j++)
            add_name(names, target_at(targets, j)->destination);
    }
    return names;
}

static json_t *paused_destinations(const json_t *pauses)
{
    json_t *names = json_object();

    for (size_t i = 0; i < json_array_size(pauses); i++)
        add_name(names, member_text(json_array_get(pauses, i), "destination"));
    return names;
}

/* Only a warning, as a destination may be paused before its first event. */
static void warn_of_typo(const struct work *work, json_t *answer)
{
    const struct pause_change *change = work->change;
    json_auto_t *names =
        change->pauses ? destinations_in_use(work) : paused_destinations(json_object_get(answer, "pauses"));
    struct spelling spelling = {.typed = change->destination};

    if (!names || json_object_get(names, change->destination))
        return;
    for (void *at = json_object_iter(names); at; at = json_object_iter_next(names, at))
        spelling_consider(&spelling, json_object_iter_key(at));
    const char *nearest = spelling_is_close(&spelling) ? spelling.nearest : NULL;
    g_autofree char *question = nearest ? g_strdup_printf(" Did you mean \"%s\"?", nearest) : g_strdup("");

    json_object_set_new(answer, "nearest", json_pack("s?", nearest));
    if (change->pauses || nearest)
        json_object_set_new(answer, "warning",
                            json_sprintf("%s \"%s\".%s",
                                         change->pauses ? "No route or recent event has the destination"
                                                        : "No pause has the destination",
                                         change->destination, question));
}

static bool pauses_all(const json_t *pauses)
{
    return json_array_size(pauses) && !member_is_set(json_array_get(pauses, 0), "destination");
}

static void tell_of_ended(GString *text, const json_t *ended, bool dry_run)
{
    g_string_append(text, dry_run ? " That would end " : " That ended ");
    for (size_t i = 0; i < json_array_size(ended); i++)
        g_string_append_printf(text, "%sthe pause of %s",
                               i == 0                           ? ""
                               : i + 1 < json_array_size(ended) ? ", "
                                                                : " and ",
                               member_text_or(json_array_get(ended, i), "destination", "everything"));
    g_string_append_c(text, '.');
}

static json_t *message_of(const struct pause_change *change, const json_t *answer)
{
    static const char *const verbs[2][2] = {{"Resumed", "Would resume"}, {"Paused", "Would pause"}};
    const char *what = change->destination ?: "publishing";
    const json_t *ended = json_object_get(answer, "ended");
    g_autoptr(GString) text = g_string_new(NULL);

    if (member_bool(answer, "changed"))
        g_string_printf(text, "%s %s.", verbs[change->pauses][change->dry_run], what);
    else
        g_string_printf(text, "Nothing %s: %s %s.", change->dry_run ? "would change" : "changed", what,
                        change->pauses        ? "was paused already"
                        : change->destination ? "had no pause of its own"
                                              : "was not paused");
    if (!change->destination && json_array_size(ended) > pauses_all(ended))
        tell_of_ended(text, ended, change->dry_run);
    if (!change->pauses && change->destination && pauses_all(json_object_get(answer, "pauses")))
        g_string_append(text, " It still waits, as everything is paused.");
    return json_string(text->str);
}

static bool work_on(struct change_record *record, json_t *answer, const void *context, struct error *err)
{
    const struct work *work = context;
    const struct pause_change *change = work->change;
    json_auto_t *changed = changes_pause(work->db, record, change->pauses, change->destination, err);
    json_t *pauses = changed ? report_pauses(work->db, err) : NULL;

    if (!pauses)
        return false;
    json_object_set_new(answer, "pauses", pauses);
    json_object_set_new(answer, "changed", json_boolean(json_array_size(changed) > 0));
    if (!change->pauses)
        json_object_set(answer, "ended", changed);
    json_object_set_new(answer, "message", message_of(change, answer));
    if (change->destination && (change->pauses || json_array_size(changed) == 0))
        warn_of_typo(work, answer);
    return true;
}

json_t *ops_pause(struct db *db, const struct settings *settings, const struct pause_change *change,
                  struct error *err)
{
    const char *destination = change->destination;

    if (destination && (!*destination || strlen(destination) > REQUEST_NOTE_BYTES ||
                        !g_utf8_validate(destination, -1, NULL))) {
        error_set(err, ERROR_USAGE, "a destination's name has 1 to %d bytes of UTF-8", REQUEST_NOTE_BYTES);
        error_hint(err, "leave the destination out to mean all of them");
        return NULL;
    }
    json_auto_t *blank =
        json_pack("{s:s, s:s?, s:b, s:b, s:n, s:n, s:n, s:[], s:[]}", "action",
                  change->pauses ? "pause" : "resume", "destination", destination, "dry_run", change->dry_run,
                  "changed", false, "message", "warning", "nearest", "ended", "pauses");
    const struct work work = {db, settings, change};
    const struct request request = {change->request_id, blank,   change->author,
                                    change->dry_run,    work_on, &work};

    return request_run(db, &request, blank, err);
}
