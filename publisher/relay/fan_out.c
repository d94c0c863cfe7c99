/* Makes deliveries of the events that were read: the whole event if it has one destination and no schema, and
 * else a branch for each destination that still lacks it. */
#include "relay/parts.h"

#include "relay/topic.h"

static int64_t stream_of(const struct delivery *event, const struct target *target)
{
    return route_stream(event->reference.partition, target->destination, &event->event);
}

/* Faults that need no broker are found here. An event that is dropped need not be fit to send. */
static void judge(const struct relay *relay, struct delivery *delivery, const struct target *target)
{
    bool is_plain_topic = !delivery->to->is_http && topic_is_legal(target->destination);
    struct error fault;

    if (!target->fault && target->route->drops && delivery->verdict == VERDICT_REJECTED)
        delivery->verdict = VERDICT_NONE;
    if (delivery->verdict != VERDICT_NONE || (!target->fault && (is_plain_topic || target->route->url)) ||
        route_check_target(relay->settings, target, &fault))
        return;
    delivery->verdict = VERDICT_REJECTED;
    g_free(delivery->reason);
    delivery->reason = g_strdup(fault.message);
}

/* A dead letter stays in its stream, and only goes elsewhere. */
static void aim(struct relay *relay, struct delivery *delivery, const struct target *target)
{
    struct reference *reference = &delivery->reference;
    struct error unnamed;

    delivery->lease = &partitions_find(relay, reference->partition)->lease;
    delivery->route = target->route;
    delivery->stream_id = stream_of(delivery, target);
    delivery->has_entry = reference->stream != 0;
    delivery->to = admit_destination(relay, target->destination);
    delivery->bound_for = delivery->to->name;

    const char *topic =
        reference->is_dead_letter && delivery->route->dead_letter_topic
            ? router_dead_letter_topic(relay->admit.router, delivery->route, &delivery->event, &unnamed)
            : NULL;

    reference->is_dead_letter = topic != NULL;
    if (topic)
        delivery->to = admit_destination(relay, topic);
    else
        judge(relay, delivery, target);
    delivery->destination = delivery->to->name;
}

static struct delivery *branch_off(struct relay *relay, struct delivery *whole, const struct target *target)
{
    const struct branch *branch = delivery_branch(whole, target->destination);
    struct delivery *delivery = g_memdup2(whole, sizeof *whole);

    delivery->whole = whole;
    whole->sharers++;
    delivery->branches = NULL;
    delivery->reason = g_strdup(whole->reason);
    delivery->reference.is_branch = true;
    delivery->attempts = branch->attempts;
    delivery->error = branch->error;
    delivery->schema_id = branch->schema_id;
    delivery->transaction = branch->transaction ?: whole->transaction;
    aim(relay, delivery, target);
    return delivery;
}

/* The one that an entry was made for. If none fits, it is the first, which `admit` finds misrouted. */
static const struct target *target_of_entry(const struct delivery *event, const GArray *targets)
{
    for (guint i = 1; i < targets->len; i++)
        if (stream_of(event, target_at(targets, i)) == event->reference.stream)
            return target_at(targets, i);
    return target_at(targets, 0);
}

/* Nothing is lost or repeated: a new event goes to each destination, but for those that have it, have given
 * up on it, or have it waiting. If the routes have changed so that all have it, one branch is marked again,
 * to end the event. */
static void add_new_branches(struct relay *relay, struct delivery *whole, const GArray *targets,
                             GPtrArray *deliveries)
{
    bool is_finished = true;

    for (guint i = 0; i < targets->len; i++) {
        const struct branch *branch = delivery_branch(whole, target_at(targets, i)->destination);

        is_finished &= branch->status == EVENT_PROCESSED || branch->status == EVENT_CANCELLED;
        if (branch->status == EVENT_PENDING && !branch->has_entry)
            g_ptr_array_add(deliveries, branch_off(relay, whole, target_at(targets, i)));
    }
    if (!is_finished)
        return;
    struct delivery *again = branch_off(relay, whole, target_at(targets, 0));

    again->verdict = VERDICT_DELIVERED;
    again->is_finished = true;
    again->transaction = NULL;
    g_ptr_array_add(deliveries, again);
}

/* Takes over the event. */
static void add_branches(struct relay *relay, struct delivery *whole, GPtrArray *deliveries)
{
    const GArray *targets = router_route(relay->admit.router, &whole->event);

    for (guint i = 0; i < targets->len; i++)
        delivery_branch(whole, target_at(targets, i)->destination)->is_routed = true;
    if (whole->reference.stream)
        g_ptr_array_add(deliveries, branch_off(relay, whole, target_of_entry(whole, targets)));
    else
        add_new_branches(relay, whole, targets, deliveries);
    if (whole->sharers == 0)
        delivery_free(whole);
}

/* An event that has had branches keeps them, whatever the routes now say. A delayed one gets them when it is
 * due. An entry for all of an event that should have branches was made under other routes. */
static bool has_branches(struct relay *relay, struct delivery *event, const GArray *targets)
{
    const struct reference *reference = &event->reference;
    bool should = event->branches || targets->len > 1 || route_has_schema(target_at(targets, 0)->route);

    if (should && reference->stream && !reference->is_branch)
        partitions_reroute(relay, reference->partition);
    return !event->delayed_us && (reference->stream ? reference->is_branch : should);
}

GPtrArray *fan_out(struct relay *relay, GPtrArray *events, struct error *err)
{
    g_autoptr(GPtrArray) wholes = g_ptr_array_new();

    for (guint i = 0; i < events->len; i++) {
        struct delivery *event = events->pdata[i];
        const GArray *targets = router_route(relay->admit.router, &event->event);

        if (has_branches(relay, event, targets))
            g_ptr_array_add(wholes, event);
        else
            aim(relay, event, target_at(targets, 0));
    }
    if (wholes->len > 0 && !relay->source->read_branches(relay->source, wholes, err))
        return NULL;
    GPtrArray *deliveries = g_ptr_array_new_full(events->len, delivery_free);

    for (guint i = 0; i < events->len; i++) {
        struct delivery *event = g_steal_pointer(&events->pdata[i]);

        if (event->route)
            g_ptr_array_add(deliveries, event);
        else
            add_branches(relay, event, deliveries);
    }
    return deliveries;
}
