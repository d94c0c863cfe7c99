/* Sends each stream's events in order, and takes them back with their verdicts. */
#include "relay/parts.h"

enum {
    TROUBLE_MS = 250
};

/* One pass over the runnable streams. */
struct pass {
    struct relay *relay;
    bool has_source;
    int64_t now_ms;
    bool is_asked[SINK_COUNT];
    bool accepts[SINK_COUNT];
    GPtrArray *ready[SINK_COUNT];
};

static void make_runnable(struct relay *relay, struct stream *stream)
{
    if (!stream->is_runnable)
        g_ptr_array_add(relay->send.runnable, stream);
    stream->is_runnable = true;
}

/* One that has a verdict already is not sent, but stops the stream when its turn comes. */
void send_append(struct relay *relay, struct delivery *delivery, int64_t now_ms)
{
    struct stream *stream = delivery->stream;
    struct destination *destination = delivery->to;

    g_assert(stream->parked.length == 0);
    delivery->admitted_ms = now_ms;
    delivery->stream_link.data = delivery->destination_link.data = delivery;
    g_queue_push_tail_link(&stream->open, &delivery->stream_link);
    g_queue_push_tail_link(&destination->deliveries, &delivery->destination_link);
    destination->bytes += delivery->size;
    if (delivery->whole)
        delivery->whole->unacknowledged++;
    relay->memory.slow_bytes += destination->is_http ? delivery->size : 0;
    if (!stream->unsent)
        stream->unsent = &delivery->stream_link;
    make_runnable(relay, stream);
}

static struct delivery *take_first(struct stream *stream)
{
    struct delivery *delivery = g_queue_pop_head_link(&stream->open)->data;

    g_queue_unlink(&delivery->to->deliveries, &delivery->destination_link);
    delivery->to->bytes -= delivery->size;
    if (delivery->whole)
        delivery->whole->unacknowledged--;
    return delivery;
}

/* Order: an event is sent while earlier ones of its stream are in flight only if their failure would be sure
 * to keep it out too. A transaction sees to that, and so does an HTTP batch that takes them all. The Kafka
 * producer does once it has delivered an event of the stream: until the broker knows a producer on a
 * partition, it takes that producer's events in any order. */
static bool may_follow(const struct pass *pass, const struct stream *stream, enum sink_kind kind)
{
    const struct sink *sink = pass->relay->sinks[kind];
    const GPtrArray *ready = pass->ready[kind];
    const struct delivery *next = stream->unsent->data;
    const struct delivery *last = ready->len > 0 ? ready->pdata[ready->len - 1] : NULL;

    if (kind == SINK_HTTP)
        return last && last->stream == stream && last->route == next->route &&
               stream->in_flight < next->route->batch;
    return kind == SINK_KAFKA && stream->sink == SINK_KAFKA &&
           (sink->begin || stream->proven_by == sink->replaced + 1);
}

/* A transaction fails as a whole, so only one with a single destination can show which is at fault. */
static bool may_join(const struct pass *pass, const struct delivery *delivery, enum sink_kind kind)
{
    const GPtrArray *ready = pass->ready[kind];

    if (!pass->relay->sinks[kind]->begin || ready->len == 0)
        return true;
    return ready->len < SOURCE_MAX_TRANSACTION &&
           (kind == SINK_KAFKA || ((const struct delivery *)ready->pdata[0])->to == delivery->to);
}

/* Duplicates: nothing is sent once the leases may have run out. */
static bool sink_accepts(struct pass *pass, enum sink_kind kind)
{
    struct sink *sink = pass->relay->sinks[kind];
    struct error why;

    if (!pass->is_asked[kind])
        pass->accepts[kind] = pass->now_ms < pass->relay->assignment->trusted_until_ms &&
                              (pass->has_source || !sink->begin) &&
                              (!sink->accepts || sink->accepts(sink, &why));
    pass->is_asked[kind] = true;
    return pass->accepts[kind];
}

/* Returns whether the stream waits for something other than its own verdicts. */
static bool advance(struct pass *pass, struct stream *stream)
{
    while (stream->unsent && !stream->is_stopped) {
        struct delivery *delivery = stream->unsent->data;
        struct destination *destination = delivery->to;

        if (destination->asked_in != pass->relay->round)
            admit_destination(pass->relay, destination->name);
        enum sink_kind kind = destination_choose_sink(destination, delivery, pass->now_ms);

        if (delivery->verdict != VERDICT_NONE || partition_of(delivery)->is_stopped ||
            destination_is_closed(destination, pass->now_ms)) {
            stream->is_stopped = true;
        } else if (stream->in_flight > 0 && !may_follow(pass, stream, kind)) {
            break;
        } else if (destination->readiness != READINESS_READY ||
                   destination->in_flight >= destination_max_in_flight(destination) ||
                   !may_join(pass, delivery, kind) || !sink_accepts(pass, kind)) {
            return true;
        } else {
            stream->unsent = stream->unsent->next;
            stream->sink = kind;
            stream->in_flight++;
            destination->in_flight++;
            g_ptr_array_add(pass->ready[kind], delivery);
        }
    }
    return false;
}

/* Order: a stopped stream leaves memory as a whole, once nothing of it is in flight. Nothing is ever retried
 * from memory: it is read from the waiting table again, from its first unfinished event. */
static void stop(struct relay *relay, struct stream *stream)
{
    GQueue unfinished = G_QUEUE_INIT;

    g_assert(stream->in_flight == 0);
    while (stream->open.head)
        g_queue_push_tail_link(&unfinished, &take_first(stream)->stream_link);
    stream->unsent = NULL;
    stream->is_stopped = false;
    settle_stop(relay, stream, &unfinished);
}

/* Order: only an unbroken run of deliveries counts. The sinks should let no event through after a
 * failed one of its stream; should one say that it has, that event is sent again behind the failed one. */
static void take_back(struct relay *relay, struct delivery *delivery, int64_t now_ms)
{
    struct stream *stream = delivery->stream;

    g_assert(delivery->verdict != VERDICT_NONE && !delivery->is_back && stream->in_flight > 0);
    delivery->is_back = true;
    stream->in_flight--;
    delivery->to->in_flight--;
    destination_observe(delivery->to, delivery, relay->settings->retry.max_backoff_ms, now_ms);
    if (delivery->verdict != VERDICT_DELIVERED)
        stream->is_stopped = true;
    else
        relay->host->on_acknowledged(relay->host, delivery);

    for (const struct delivery *first; (first = g_queue_peek_head(&stream->open));) {
        if (!first->is_back || first->verdict != VERDICT_DELIVERED)
            break;
        g_ptr_array_add(relay->settle.acknowledged, take_first(stream));
    }
    if (stream->open.head)
        make_runnable(relay, stream);
}

static void collect_from(struct relay *relay, enum sink_kind kind)
{
    g_autoptr(GPtrArray) finished = g_ptr_array_new();
    struct sink *sink = relay->sinks[kind];
    unsigned life = sink->replaced + 1;

    sink->collect(sink, finished);
    int64_t now_ms = relay_now_ms(relay);

    for (guint i = 0; i < finished->len; i++) {
        struct delivery *delivery = finished->pdata[i];

        if (kind == SINK_KAFKA && delivery->verdict == VERDICT_DELIVERED)
            delivery->stream->proven_by = life;
        take_back(relay, delivery, now_ms);
    }
}

void send_collect(struct relay *relay)
{
    struct sink *kafka = relay->sinks[SINK_KAFKA];
    struct error *trouble = &relay->send.trouble;

    for (int kind = 0; kind < SINK_COUNT; kind++)
        if (relay->sinks[kind])
            collect_from(relay, kind);

    /* Asking also has the producer connect before the first event comes. */
    trouble->kind = ERROR_NONE;
    if (kafka && relay->partitions->len > 0 && !kafka->accepts(kafka, trouble) && trouble->kind != ERROR_NONE)
        relay->wake_ms = MIN(relay->wake_ms, relay_now_ms(relay) + TROUBLE_MS);
}

static void send_all(struct sink *sink, const GPtrArray *ready)
{
    for (guint i = 0; i < ready->len; i++)
        sink->send(sink, ready->pdata[i]);
    if (sink->flush)
        sink->flush(sink);
}

/* Exactly once: a transaction is committed only if the source has stored its name, durably, with exactly the
 * events that it carries. One that has come to carry none does no harm, and spares the sink a new producer.
 */
static bool send_transaction(struct relay *relay, struct sink *sink, GPtrArray *ready, struct error *err)
{
    g_autoptr(GPtrArray) withdrawn = g_ptr_array_new();
    bool is_stored = lease_for_transaction(relay, ready, sink->begin(sink), withdrawn, err);
    int64_t now_ms = relay_now_ms(relay);

    for (guint i = 0; i < withdrawn->len; i++)
        take_back(relay, withdrawn->pdata[i], now_ms);
    if (withdrawn->len > 0)
        relay->wake_ms = now_ms;
    send_all(sink, ready);
    sink->commit(sink, is_stored || ready->len == 0);
    return is_stored;
}

/* Without the source, what needs a transaction stays where it is. */
bool send_ready(struct relay *relay, bool has_source, struct error *err)
{
    if (relay->send.runnable->len == 0)
        return true;
    g_autoptr(GPtrArray) runnable = relay->send.runnable;
    struct pass pass = {relay, has_source, relay_now_ms(relay),
                        .ready = {g_ptr_array_new(), g_ptr_array_new(), g_ptr_array_new()}};
    bool done = true;

    relay->send.runnable = g_ptr_array_new();
    for (guint i = 0; i < runnable->len; i++) {
        struct stream *stream = runnable->pdata[i];

        stream->is_runnable = false;
        if (advance(&pass, stream))
            make_runnable(relay, stream);
        else if (stream->is_stopped && stream->in_flight == 0)
            stop(relay, stream);
    }
    for (int kind = 0; kind < SINK_COUNT; kind++) {
        g_autoptr(GPtrArray) ready = pass.ready[kind];
        struct sink *sink = relay->sinks[kind];

        if (ready->len > 0 && sink->begin)
            done &= send_transaction(relay, sink, ready, err);
        else if (ready->len > 0)
            send_all(sink, ready);
    }
    return done;
}
