/* Tells the source what became of events: marks those that were delivered, and parks those that must wait. */
#include "relay/parts.h"

#include "base/reason.h"
#include "relay/retry.h"

enum {
    GATHER_MS = 20,
    BRANCHES_MS = 500,
    EARLY_MS = 20,
    LOCKED_MS = 250,
};

static const char locked_cause[] =
    "its row is locked by a transaction, or leased by another program; it goes when "
    "that has ended, and pg_stat_activity shows the open transactions";

static void note_parking(struct relay *relay, struct stream *stream)
{
    if (!stream->is_parking)
        g_ptr_array_add(relay->settle.parking, stream);
    stream->is_parking = stream->has_backlog = true;
    relay->wake_ms = 0;
}

/* Puts a new event behind all that its stream has. */
void settle_park(struct relay *relay, struct delivery *delivery)
{
    delivery->stream_link.data = delivery;
    g_queue_push_tail_link(&delivery->stream->parked, &delivery->stream_link);
    note_parking(relay, delivery->stream);
}

static struct wait give_up(const struct delivery *delivery)
{
    return (struct wait){
        .is_first = true,
        .retry_ms = LOCKED_MS,
        .cause = delivery->reason,
        .is_charged = true,
        .is_given_up = true,
        .holds = delivery->event.key && delivery->route->on_failure == ON_FAILURE_HOLD,
    };
}

static struct wait give_up_dead_letter(struct delivery *delivery, const char *why, const char *error)
{
    g_autofree char *before = delivery->reason;
    g_autofree char *cause = reason_without_response(error);

    delivery->reason =
        g_strdup_printf("its dead letter failed too: %s; the event's own error: %s", why, cause ?: "none");
    return give_up(delivery);
}

/* Nothing is lost: a dead letter keeps its entry, and so its place in its stream, until it is acknowledged.
 */
static struct wait after_last_attempt(struct relay *relay, struct delivery *delivery)
{
    struct error unnamed;

    if (!delivery->route->dead_letter_topic)
        return give_up(delivery);
    const char *topic =
        router_dead_letter_topic(relay->admit.router, delivery->route, &delivery->event, &unnamed);

    if (!topic)
        return give_up_dead_letter(delivery, unnamed.message, delivery->reason);
    if (g_str_equal(topic, delivery->bound_for))
        return give_up_dead_letter(delivery, "its dead-letter topic is its own", delivery->reason);
    return (struct wait){.is_first = true,
                         .retry_ms = 1,
                         .cause = delivery->reason,
                         .is_charged = true,
                         .dead_letter_topic = admit_destination(relay, topic)->name};
}

/* Waiting costs no attempts: only an event that was refused, or whose own request failed, is charged one. */
static struct wait choose_wait(struct relay *relay, struct delivery *delivery)
{
    if (delivery->verdict == VERDICT_LOCKED)
        return (struct wait){.is_first = true, .retry_ms = LOCKED_MS, .cause = locked_cause};
    if (delivery->verdict == VERDICT_EARLY)
        return (struct wait){.is_first = true, .retry_ms = EARLY_MS};
    if (delivery->verdict != VERDICT_REJECTED && delivery->verdict != VERDICT_FAILED)
        return (struct wait){.is_first = true, .retry_ms = delivery->attempts > 0};
    if (delivery->reference.is_dead_letter)
        return give_up_dead_letter(delivery, delivery->reason, delivery->error);
    delivery->attempts = (int)MIN((int64_t)delivery->attempts + 1, G_MAXINT);
    if (delivery->attempts >= delivery->route->max_attempts)
        return after_last_attempt(relay, delivery);
    int64_t backoff_ms =
        retry_delay_ms(&relay->settings->retry, delivery->attempts, g_rand_double(relay->random));

    return (struct wait){.is_first = true,
                         .retry_ms = MAX(MAX(backoff_ms, delivery->retry_after_ms), 1),
                         .cause = delivery->reason,
                         .is_charged = true};
}

/* Parks what is left of a stopped stream, in front of the later events that were parked meanwhile. */
void settle_stop(struct relay *relay, struct stream *stream, GQueue *unfinished)
{
    struct delivery *first = g_queue_peek_head(unfinished);

    first->wait = choose_wait(relay, first);
    if (first->reference.is_dead_letter && !first->wait.is_given_up)
        first->wait.dead_letter_topic = first->destination;
    while (unfinished->tail)
        g_queue_push_head_link(&stream->parked, g_queue_pop_tail_link(unfinished));
    note_parking(relay, stream);
}

/* Order: if an event of a stream has an entry, so has every earlier one that is not acknowledged. So those
 * that stay in memory get theirs first. Without that, the next owner would find the later events before them.
 */
static void list_stream(struct relay *relay, struct stream *stream, GPtrArray *batch)
{
    guint start = batch->len;

    for (GList *link = stream->open.head; link; link = link->next) {
        struct delivery *delivery = link->data;

        delivery->wait = (struct wait){.stays = true};
        if (!delivery->has_entry)
            g_ptr_array_add(batch, delivery);
    }
    for (GList *link = stream->parked.head; link; link = link->next) {
        struct delivery *delivery = link->data;

        if (!delivery->wait.is_first)
            delivery->wait = (struct wait){0};
        g_ptr_array_add(batch, delivery);
    }
    struct delivery *first = batch->pdata[start];

    if (!first->wait.is_charged && first->wait.cause != locked_cause)
        first->wait.cause = destination_cause(first->to);
    admit_tell_cause(relay, first->to);
}

static void note_entry(struct delivery *delivery)
{
    delivery->stream->entries += !delivery->has_entry;
    delivery->has_entry = true;
}

static void after_parking(struct relay *relay, struct delivery *delivery, int64_t now_ms)
{
    const struct wait *wait = &delivery->wait;
    bool is_closed =
        destination_is_closed(delivery->to, now_ms) && !wait->is_delayed && !wait->dead_letter_topic;
    int64_t review_ms = now_ms + (wait->is_given_up ? 0 : MAX(wait->retry_ms, is_closed ? LOCKED_MS : 0));

    relay->waiting.review_ms = MIN(relay->waiting.review_ms, review_ms);
    if (wait->is_charged)
        relay->host->on_failed_attempt(relay->host, delivery);
    if (wait->cause == locked_cause && delivery->has_entry)
        relay->host->on_locked(relay->host, delivery);
    if (wait->stays)
        note_entry(delivery);
    else
        memory_release(relay, delivery);
}

static bool park(struct relay *relay, struct error *err)
{
    g_autoptr(GPtrArray) batch = g_ptr_array_copy(relay->settle.delayed, NULL, NULL);
    GPtrArray *streams = relay->settle.parking;

    for (guint i = 0; i < batch->len; i++)
        ((struct delivery *)batch->pdata[i])->wait = (struct wait){.is_delayed = true};
    for (guint i = 0; i < streams->len; i++)
        list_stream(relay, streams->pdata[i], batch);
    if (!relay->source->park(relay->source, batch, err))
        return false;
    int64_t now_ms = relay_now_ms(relay);

    relay->waiting.has_streams |= streams->len > 0;
    for (guint i = 0; i < streams->len; i++) {
        struct stream *stream = streams->pdata[i];

        g_queue_init(&stream->parked);
        stream->is_parking = false;
    }
    g_ptr_array_set_size(streams, 0);
    g_ptr_array_set_size(relay->settle.delayed, 0);
    for (guint i = 0; i < batch->len; i++)
        after_parking(relay, batch->pdata[i], now_ms);
    return true;
}

/* Nothing is lost: an event is marked only after its acknowledgement. One whose row is locked stays in memory
 * until it can be marked, and holds up nothing but its own stream's backlog. */
static bool mark(struct relay *relay, GPtrArray *batch, struct error *err)
{
    g_autoptr(GPtrArray) refused = g_ptr_array_new();
    g_autoptr(GHashTable) locked = g_hash_table_new(NULL, NULL);

    if (!relay->source->mark(relay->source, batch, refused, err))
        return false;
    for (guint i = 0; i < refused->len; i++)
        g_hash_table_add(locked, refused->pdata[i]);
    int processed = 0;

    for (guint i = 0; i < batch->len; i++) {
        struct delivery *delivery = batch->pdata[i];

        g_assert(delivery->verdict == VERDICT_DELIVERED);
        if (refused->len > 0 && g_hash_table_contains(locked, delivery))
            continue;
        processed += !delivery->leaves_event_open;
        /* One that was locked may have got an entry from a call that seemed to fail. */
        if (delivery->has_entry ? delivery->stream->has_backlog || delivery->reference.is_dead_letter
                                : delivery->wait.cause == locked_cause)
            relay->waiting.review_ms = 0;
        relay->read.has_more |= delivery->is_edited;
        memory_release(relay, delivery);
    }
    relay->host->on_marked(relay->host, processed);
    g_ptr_array_set_size(batch, 0);
    g_ptr_array_extend(relay->settle.locked, refused, NULL, NULL);
    if (refused->len > 0)
        relay->settle.locked_ms = relay_now_ms(relay) + LOCKED_MS;
    return true;
}

/* Never a false all-clear: an event that still cannot be marked gets an entry that tells operators why. If
 * its stream has a backlog, a new entry would stand behind that, so then only the log tells. */
static bool explain_locked(struct relay *relay, struct error *err)
{
    g_autoptr(GPtrArray) batch = g_ptr_array_new();

    for (guint i = 0; i < relay->settle.locked->len; i++) {
        struct delivery *delivery = relay->settle.locked->pdata[i];
        bool is_explained = delivery->has_entry && delivery->wait.cause == locked_cause;

        relay->host->on_locked(relay->host, delivery);
        if (is_explained || delivery->is_finished || (delivery->stream->has_backlog && !delivery->has_entry))
            continue;
        delivery->wait = (struct wait){.is_first = delivery->has_entry, .cause = locked_cause, .stays = true};
        delivery->wait.dead_letter_topic = delivery->reference.is_dead_letter ? delivery->destination : NULL;
        g_ptr_array_add(batch, delivery);
    }
    relay->waiting.has_streams |= batch->len > 0;
    if (batch->len > 0 && !relay->source->park(relay->source, batch, err))
        return false;
    for (guint i = 0; i < batch->len; i++)
        note_entry(batch->pdata[i]);
    return true;
}

/* The partition's next owner sends them again. It finds them in the position as that was last stored. */
void settle_abandon_locked(struct relay *relay, struct partition *partition)
{
    for (guint i = relay->settle.locked->len; i-- > 0;) {
        if (partition_of(relay->settle.locked->pdata[i]) != partition)
            continue;
        g_clear_pointer(&partition->unread, g_array_unref);
        memory_release(relay, g_ptr_array_remove_index(relay->settle.locked, i));
    }
}

static bool is_time_to_mark(struct relay *relay, int64_t now_ms)
{
    if (!relay->settle.mark_ms)
        relay->settle.mark_ms = now_ms + GATHER_MS;
    return (int)(relay->settle.acknowledged->len - relay->settle.kept) >=
               relay->settings->publisher.batch_size ||
           relay_is_time(relay, relay->settle.mark_ms, now_ms);
}

/* One write for all branches of an event is much cheaper than one for each, so the first wait a little. */
static bool mark_acknowledged(struct relay *relay, bool may_keep, int64_t now_ms, struct error *err)
{
    GPtrArray *acknowledged = relay->settle.acknowledged;
    g_autoptr(GPtrArray) ready = g_ptr_array_sized_new(acknowledged->len);
    g_autoptr(GPtrArray) kept = g_ptr_array_new();

    for (guint i = 0; i < acknowledged->len; i++) {
        struct delivery *delivery = acknowledged->pdata[i];
        bool waits = may_keep && delivery->whole && delivery->whole->unacknowledged > 0 &&
                     now_ms - delivery->admitted_ms < BRANCHES_MS;

        g_ptr_array_add(waits ? kept : ready, delivery);
    }
    if (ready->len > 0 && !mark(relay, ready, err))
        return false;
    relay->settle.kept = kept->len;
    relay->settle.mark_ms = 0;
    relay->settle.acknowledged = g_steal_pointer(&kept);
    g_ptr_array_unref(acknowledged);
    return true;
}

/* Order: acknowledgements are gathered for a moment, but are marked before any parking. Otherwise a crash
 * between the two could leave a parked event in front of an earlier one that is sent again. */
bool settle_write(struct relay *relay, struct error *err)
{
    bool must_park = relay->settle.parking->len > 0 || relay->settle.delayed->len > 0;
    int64_t now_ms = relay_now_ms(relay);

    if (relay->settle.locked->len > 0 && relay_is_time(relay, relay->settle.locked_ms, now_ms) &&
        !(mark(relay, relay->settle.locked, err) && explain_locked(relay, err)))
        return false;
    if (relay->settle.acknowledged->len > 0 && (must_park || is_time_to_mark(relay, now_ms)) &&
        !mark_acknowledged(relay, !must_park, now_ms, err))
        return false;
    return !must_park || park(relay, err);
}
