#include "ops/check/explain.h"

#include "config/option.h"
#include "relay/route.h"

static const struct {
    const char *name;
    const char *reason; /* a step's `unmet` follows it */
} outcomes[] = {
    [OUTCOME_OTHER_TYPE] = {"other-type", "the event has another type"},
    [OUTCOME_NOT_REACHED] = {"not-reached", "an earlier route was the last"},
    [OUTCOME_OTHER_HEADERS] = {"other-headers", "no header matches "},
    [OUTCOME_TAKEN] = {"taken", "it matches, and is the last"},
    [OUTCOME_NEEDLESS] = {"needless", "it matches, but an earlier route has named its destination"},
};

static const char *reason_of(const struct settings *outbox, const struct route *route, enum outcome outcome)
{
    if (outcome == OUTCOME_NEEDLESS && route->drops)
        return "it matches, and is the last; what earlier routes send is not dropped";
    if (outcome == OUTCOME_TAKEN && route->continues)
        return "it matches, and later routes apply too";
    if (outcome == OUTCOME_TAKEN && route == route_default(outbox))
        return "no route matches, so the defaults apply";
    return outcomes[outcome].reason;
}

/* From 1; null for the defaults. */
static json_t *number_of(const struct settings *outbox, const struct route *route)
{
    return route == route_default(outbox) ? json_null() : json_integer(route - outbox->routes + 1);
}

static json_t *describe_step(const struct config *entry, const struct settings *outbox,
                             const struct route *route, const struct step *step)
{
    const char *origin = config_origin(entry, &route->event_type);
    g_autofree char *place = origin ? g_utf8_make_valid(origin, -1) : NULL;

    return json_pack("{so ss? ss ss ss+}", "route", number_of(outbox, route), "origin", place, "event_type",
                     route->event_type, "outcome", outcomes[step->outcome].name, "reason",
                     reason_of(outbox, route, step->outcome), step->unmet ?: "");
}

/* No secret is shown: any part of a URL may be one, so an HTTP route goes by its name alone. */
static json_t *describe_target(struct router *router, const struct settings *outbox,
                               const struct event *event, const struct target *target)
{
    const struct route *route = target->route;
    struct error fault;
    bool can_go = route_check_target(outbox, target, &fault);
    g_autofree char *problem = can_go ? NULL : g_utf8_make_valid(fault.message, -1);
    const char *kind = route->url ? "http" : "kafka";
    json_t *described = json_pack("{so ss ss ss? ss? sn sn}", "route", number_of(outbox, route), "kind",
                                  route->drops ? "drop" : kind, "destination", target->destination, "format",
                                  route->drops ? NULL : option_find("routes.format")->choices[route->format],
                                  "error", problem, "dead_letter_topic", "dead_letter_error");

    if (route->drops || !route->dead_letter_topic)
        return described;
    const char *topic = router_dead_letter_topic(router, route, event, &fault);
    g_autofree char *text = g_utf8_make_valid(topic ?: fault.message, -1);

    json_object_set_new(described, topic ? "dead_letter_topic" : "dead_letter_error", json_string(text));
    return described;
}

json_t *explain_route(const struct config *entry, const struct settings *outbox, const struct event *event)
{
    g_autoptr(event_router) router = router_new(outbox);
    g_autofree struct step *steps = g_new(struct step, outbox->route_count);
    const GArray *targets = router_explain(router, event, steps);
    json_t *routes = json_array();
    json_t *destinations = json_array();
    bool can_go = true;

    for (size_t i = 0; i < outbox->route_count; i++)
        if (i + 1 < outbox->route_count || steps[i].outcome == OUTCOME_TAKEN)
            json_array_append_new(routes, describe_step(entry, outbox, &outbox->routes[i], &steps[i]));
    for (guint i = 0; i < targets->len; i++) {
        json_t *described = describe_target(router, outbox, event, target_at(targets, i));

        can_go &= json_is_null(json_object_get(described, "error"));
        json_array_append_new(destinations, described);
    }
    return json_pack("{ss sb so so}", "event_type", event->event_type, "ok", can_go, "routes", routes,
                     "destinations", destinations);
}
