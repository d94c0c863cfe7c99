#include "store/operator/deliveries.h"

#include "base/reason.h"
#include "relay/topic.h"

#include <string.h>

static const char *text_of(const json_t *object, const char *name)
{
    return json_string_value(json_object_get(object, name));
}

bool routes_read_headers(const struct settings *settings)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (settings->routes[i].match_headers ||
            topic_pattern_reads_headers(settings->routes[i].topic ?: settings->kafka.default_topic))
            return true;
    return false;
}

void deliveries_bind(db_params *params, const struct settings *settings, int max_header_characters)
{
    bind_int(params, "header_size", routes_read_headers(settings) ? max_header_characters : 0);
}

static const GArray *route(struct router *router, const char *event_type, const char *topic,
                           const char *headers)
{
    const struct event event = {.event_type = event_type ?: "", .topic = topic, .headers = headers};

    return router_route(router, &event);
}

bool routes_lead_to(struct router *router, const char *event_type, const char *topic, const char *headers,
                    const char *destination)
{
    const GArray *targets = route(router, event_type, topic, headers);

    for (guint i = 0; i < targets->len; i++)
        if (strcmp(target_at(targets, i)->destination, destination) == 0)
            return true;
    return false;
}

/* `state` is the row, or one of its branches. */
static void add(json_t *deliveries, const json_t *row, const char *destination, const char *status,
                const json_t *state)
{
    const json_t *waits = json_object_get(row, "waits");
    const json_t *wait = json_object_get(waits, destination) ?: json_object_get(waits, "");
    g_autofree char *name = g_utf8_make_valid(destination, -1);
    g_autofree char *error = reason_without_response(text_of(state, "error"));
    const char *dead_letter_topic = text_of(state, "dead_letter_topic");

    if (strcmp(status, "processed") == 0 && g_strcmp0(text_of(row, "sent_to"), ROUTE_DROPPED) == 0)
        status = "dropped";
    else if (strcmp(status, "processed") == 0 && dead_letter_topic)
        status = "dead-lettered";
    if (strcmp(status, "pending") != 0)
        wait = NULL;
    json_array_append_new(deliveries,
                          json_pack("{s:s, s:s, s:I, s:s?, s:O?, s:O?, s:s?, s:s?, s:s?, s:s?}",
                                    "destination", name, "status", status, "attempts",
                                    json_integer_value(json_object_get(state, "attempts")), "error", error,
                                    "partition", json_object_get(state, "partition"), "offset",
                                    json_object_get(state, "offset"), "dead_letter_topic", dead_letter_topic,
                                    "held_by", text_of(wait, "held_by"), "waits_for",
                                    text_of(wait, "waits_for"), "retry_at", text_of(wait, "retry_at")));
}

static const char *name_status(const json_t *branch)
{
    static const char *const names[] = {"pending", "processed", "failed", "cancelled"};

    return names[json_integer_value(json_object_get(branch, "status")) & 3];
}

/* As in sql/deliveries/status.sql, a status that someone gave the whole row counts for all that was not sent.
 */
static void add_branches(json_t *deliveries, const json_t *row, const char *status)
{
    json_auto_t *branches = json_loads(text_of(row, "branches") ?: "{}", 0, NULL);
    bool is_summed = strcmp(status, "pending") == 0;
    const char *destination;
    json_t *branch;

    json_object_foreach(branches, destination, branch)
    {
        is_summed |= strcmp(status, "failed") == 0 && strcmp(name_status(branch), status) == 0;
    }
    json_object_foreach(branches, destination, branch)
    {
        const char *own = name_status(branch);

        add(deliveries, row, destination, is_summed || strcmp(own, "processed") == 0 ? own : status, branch);
    }
}

json_t *deliveries_of(struct router *router, const json_t *row)
{
    json_t *deliveries = json_array();
    const char *status = text_of(row, "status") ?: "pending";

    add_branches(deliveries, row, status);
    if (json_array_size(deliveries) > 0)
        return deliveries;
    if (text_of(row, "sent_to")) {
        add(deliveries, row, text_of(row, "sent_to"), status, row);
        return deliveries;
    }
    const GArray *targets =
        route(router, text_of(row, "route_type"), text_of(row, "route_topic"), text_of(row, "route_headers"));
    for (guint i = 0; i < targets->len; i++)
        add(deliveries, row, target_at(targets, i)->destination, status, row);
    return deliveries;
}

static json_t *find_with(const json_t *deliveries, const char *name, const char *text)
{
    for (size_t i = 0; i < json_array_size(deliveries); i++) {
        const char *own = text_of(json_array_get(deliveries, i), name);

        if (own && (!text || strcmp(own, text) == 0))
            return json_array_get(deliveries, i);
    }
    return NULL;
}

bool delivery_was_sent(const json_t *delivery)
{
    return g_strv_contains((const char *const[]){"processed", "dead-lettered", NULL},
                           text_of(delivery, "status"));
}

json_t *deliveries_find(const json_t *deliveries, const char *destination)
{
    return find_with(deliveries, "destination", destination);
}

void deliveries_attach(struct router *router, json_t *row)
{
    static const char *const used[] = {"sent_to",     "branches",      "route_type",
                                       "route_topic", "route_headers", "waits"};
    json_t *deliveries = deliveries_of(router, row);
    const char *sent_to = text_of(row, "sent_to");
    const json_t *foremost =
        (sent_to ? deliveries_find(deliveries, sent_to) : NULL) ?: json_array_get(deliveries, 0);

    for (size_t i = 0; i < G_N_ELEMENTS(used); i++)
        json_object_del(row, used[i]);
    json_object_update_new(
        row, json_pack("{s:s, s:b, s:b, s:b, s:o}", "destination", text_of(foremost, "destination"), "held",
                       find_with(deliveries, "held_by", NULL) != NULL, "dropped",
                       find_with(deliveries, "status", "dropped") != NULL, "dead_lettered",
                       find_with(deliveries, "dead_letter_topic", NULL) != NULL, "deliveries", deliveries));
}
