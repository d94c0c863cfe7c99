/* Decides whether a delivery goes or waits, and knows which destinations can take one. */
#include "relay/parts.h"

#include "relay/topic.h"

bool admit_is_paused(const struct relay *relay, const char *destination)
{
    return g_ptr_array_find_with_equal_func(relay->pauses, destination, g_str_equal, NULL);
}

bool admit_kafka_works(const struct relay *relay, struct error *why)
{
    struct sink *sink = relay->sinks[SINK_KAFKA];

    if (!sink) {
        error_set(why, ERROR_UNAVAILABLE, "no route with a url matches, and kafka.brokers is not set");
        return error_hint(why, "add a route, or set kafka.brokers");
    }
    if (sink->check(sink, NULL, why) != READINESS_READY)
        return false;
    if (relay->send.trouble.kind != ERROR_NONE)
        *why = relay->send.trouble;
    return relay->send.trouble.kind == ERROR_NONE;
}

static enum readiness ask(const struct relay *relay, const struct destination *destination, struct error *why)
{
    struct sink *kafka = relay->sinks[SINK_KAFKA];

    if (admit_is_paused(relay, "") || admit_is_paused(relay, destination->name)) {
        error_set(why, ERROR_UNAVAILABLE, "paused");
        return READINESS_UNAVAILABLE;
    }
    /* An illegal name is the event's own fault: it is let in, to be rejected. */
    if (destination->is_http || !topic_is_legal(destination->name))
        return READINESS_READY;
    return admit_kafka_works(relay, why) ? kafka->check(kafka, destination->name, why)
                                         : READINESS_UNAVAILABLE;
}

/* Finds or makes the destination, with its readiness as of this round. */
struct destination *admit_destination(struct relay *relay, const char *name)
{
    struct destination *destination = g_hash_table_lookup(relay->destinations, name);

    if (!destination) {
        const struct route *route = route_of_url(relay->settings, name);

        destination = destination_new(name, route != NULL);
        destination->batch = route ? MAX(route->batch, 1) : 1;
        g_hash_table_insert(relay->destinations, destination->name, destination);
    }
    if (destination->asked_in != relay->round) {
        struct error why;

        destination->asked_in = relay->round;
        destination->asked_ms = relay_now_ms(relay);
        destination_set_readiness(destination, ask(relay, destination, &why), &why);
    }
    return destination;
}

void admit_tell_cause(struct relay *relay, struct destination *destination)
{
    const char *cause = destination_cause(destination);

    if (cause && !destination->is_told)
        relay->host->on_waiting(relay->host, destination->name, cause);
    destination->is_told |= cause != NULL;
}

/* Finds out which of the new events' streams have waiting events. Of a stream in memory, that is known. */
static bool find_backlogs(struct relay *relay, const GPtrArray *batch, GHashTable *backlogs,
                          struct error *err)
{
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();

    for (guint i = 0; relay->waiting.has_streams && i < batch->len; i++) {
        struct delivery *delivery = batch->pdata[i];

        if (!delivery->has_entry && !g_hash_table_contains(relay->streams, &delivery->stream_id))
            g_ptr_array_add(unknown, delivery);
    }
    g_autofree bool *waits = g_new0(bool, unknown->len);

    if (unknown->len > 0 && !relay->source->find_waiting(relay->source, unknown, waits, err))
        return false;
    for (guint i = 0; i < unknown->len; i++)
        if (waits[i])
            g_hash_table_add(backlogs, unknown->pdata[i]);
    return true;
}

/* Exactly once: an event that is stored with a transaction's name is sent again only when it is certain that
 * this transaction was not committed, and never will be. Until then it keeps that name, and its destination
 * waits. */
static void look_up_transaction(struct relay *relay, struct delivery *delivery, struct error *doubt)
{
    struct sink *kafka = relay->sinks[SINK_KAFKA];
    bool committed = false;

    if (kafka && doubt->kind == ERROR_NONE)
        kafka->was_committed(kafka, delivery->transaction, &committed, doubt);
    delivery->may_be_leased = doubt->kind == ERROR_NONE;
    if (!committed && doubt->kind == ERROR_NONE)
        return;
    g_free(delivery->reason);
    delivery->reason = committed ? NULL : g_strdup(doubt->message);
    delivery->verdict = committed ? VERDICT_DELIVERED : VERDICT_UNAVAILABLE;
}

static bool has_room(struct relay *relay, const struct delivery *delivery, int64_t now_ms)
{
    const struct stream *stream = delivery->stream;

    return (int)stream->open.length < memory_stream_limit(delivery->to) &&
           memory_room_for(relay, delivery->to, delivery->attempts > 0, delivery->size, now_ms) > 0;
}

/* An entry that does not fit its event was made before an edit, or under other routes. */
static bool is_misrouted(const struct delivery *delivery)
{
    return delivery->has_entry && (delivery->reference.stream != delivery->stream_id || delivery->delayed_us);
}

/* Order: a new event goes only if no earlier event of its stream is waiting outside memory. Otherwise it is
 * parked behind that. Returns false if the event has an entry already, and must stay there. */
static bool admit(struct relay *relay, struct delivery *delivery, GPtrArray *admitted, int64_t now_ms)
{
    struct stream *stream = delivery->stream;

    if (delivery->verdict == VERDICT_UNAVAILABLE)
        destination_observe(delivery->to, delivery, relay->settings->retry.max_backoff_ms, now_ms);
    if (delivery->route->drops && delivery->verdict == VERDICT_NONE && !delivery->delayed_us &&
        !delivery->reference.is_dead_letter) {
        delivery->verdict = VERDICT_DELIVERED;
        relay->host->on_acknowledged(relay->host, delivery);
    }
    if (delivery->verdict == VERDICT_DELIVERED) {
        g_ptr_array_add(relay->settle.acknowledged, delivery);
    } else if (delivery->delayed_us) {
        g_ptr_array_add(relay->settle.delayed, delivery);
    } else if ((delivery->has_entry || !stream->has_backlog) && has_room(relay, delivery, now_ms)) {
        if (delivery->verdict == VERDICT_NONE)
            prepare(relay, delivery);
        send_append(relay, delivery, now_ms);
        g_ptr_array_add(admitted, delivery);
    } else if (delivery->has_entry) {
        return false;
    } else {
        settle_park(relay, delivery);
    }
    if (delivery->has_entry)
        stream->has_backlog = !delivery->reference.is_last;
    return true;
}

/* Takes over the deliveries that it keeps, and returns how many those are. */
static guint admit_batch(struct relay *relay, GPtrArray *batch, GHashTable *backlogs, GPtrArray *admitted)
{
    struct error doubt = {0};
    int64_t skipped_stream = 0;
    guint kept = 0;

    for (guint i = 0; i < batch->len; i++)
        if (((struct delivery *)batch->pdata[i])->transaction && !memory_has(relay, batch->pdata[i]))
            look_up_transaction(relay, batch->pdata[i], &doubt);
    int64_t now_ms = relay_now_ms(relay);

    for (guint i = 0; i < batch->len; i++) {
        struct delivery *delivery = batch->pdata[i];

        if (is_misrouted(delivery))
            partitions_reroute(relay, delivery->reference.partition);
        if (delivery->has_entry &&
            (delivery->reference.stream == skipped_stream || partition_of(delivery)->closing_ms))
            continue;
        if (memory_has(relay, delivery)) {
            skipped_stream = delivery->reference.stream;
            continue;
        }
        memory_take(relay, g_steal_pointer(&batch->pdata[i]));
        delivery->stream->has_backlog |= g_hash_table_contains(backlogs, delivery);
        if (admit(relay, delivery, admitted, now_ms)) {
            kept++;
        } else {
            skipped_stream = delivery->stream_id;
            memory_release(relay, delivery);
        }
    }
    return kept;
}

bool admit_events(struct relay *relay, const struct batch *batch, GPtrArray *admitted, struct error *err)
{
    g_autoptr(GHashTable) backlogs = g_hash_table_new(NULL, NULL);

    if (batch->deliveries->len == 0)
        return true;

    /* The estimate rises at once and falls by halves, since reading too many large events is what costs. */
    relay->memory.event_bytes = MAX(batch->mean_bytes, relay->memory.event_bytes / 2);
    g_autoptr(GPtrArray) deliveries = fan_out(relay, batch->deliveries, err);

    if (!deliveries || !find_backlogs(relay, deliveries, backlogs, err))
        return false;
    guint kept = admit_batch(relay, deliveries, backlogs, admitted);

    if (kept > 0)
        relay->host->on_read(relay->host, (int)kept);
    return true;
}
