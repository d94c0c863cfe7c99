/* Counts the events in memory, and keeps them within the relay's part of publisher.max_in_flight. */
#include "relay/parts.h"

enum {
    BATCHES_IN_MEMORY = 3,
    HTTP_STREAM_EVENTS = 64,
    HTTP_STREAM_BATCHES = 4,
};

/* Also gives the delivery its stream. */
void memory_take(struct relay *relay, struct delivery *delivery)
{
    struct stream *stream = g_hash_table_lookup(relay->streams, &delivery->stream_id);

    if (!stream) {
        stream = g_new0(struct stream, 1);
        stream->id = delivery->stream_id;
        stream->destination = g_hash_table_lookup(relay->destinations, delivery->bound_for);
        stream->destination->users++;
        g_hash_table_add(relay->streams, stream);
    }
    delivery->stream = stream;
    delivery->to->users++;
    stream->in_memory++;
    stream->entries += delivery->has_entry;
    partition_of(delivery)->in_memory++;
    relay->memory.bytes += delivery->size;
    bool is_new = g_hash_table_add(relay->deliveries, delivery);

    g_assert(is_new);
}

/* Frees the delivery, and its stream with the last one. */
void memory_release(struct relay *relay, struct delivery *delivery)
{
    struct stream *stream = delivery->stream;

    relay->memory.bytes -= delivery->size;
    delivery->to->users--;
    partition_of(delivery)->in_memory--;
    stream->entries -= delivery->has_entry;
    g_hash_table_remove(relay->deliveries, delivery);
    if (--stream->in_memory > 0)
        return;
    g_assert(!stream->is_runnable && !stream->is_parking);
    stream->destination->users--;
    g_hash_table_remove(relay->streams, stream);
}

bool memory_has(const struct relay *relay, const struct delivery *delivery)
{
    return g_hash_table_contains(relay->deliveries, delivery);
}

static int64_t own_bytes(const struct relay *relay)
{
    const struct publisher_settings *publisher = &relay->settings->publisher;

    return publisher->max_in_flight_bytes / MAX(publisher->workers, relay->assignment->busy_relays);
}

/* Those of slow destinations, and those that wait for a lock to be marked. Returns how many they are. */
static int weigh_slow_events(struct relay *relay, int64_t now_ms)
{
    GHashTableIter iterator;
    void *value;
    int events = (int)relay->settle.locked->len;

    relay->memory.slow_bytes = 0;
    for (guint i = 0; i < relay->settle.locked->len; i++)
        relay->memory.slow_bytes += ((const struct delivery *)relay->settle.locked->pdata[i])->size;
    g_hash_table_iter_init(&iterator, relay->destinations);
    while (g_hash_table_iter_next(&iterator, NULL, &value)) {
        const struct destination *destination = value;

        if (destination_is_slow(destination, now_ms)) {
            events += (int)destination->deliveries.length;
            relay->memory.slow_bytes += destination->bytes;
        }
    }
    return events;
}

/* No events, unless there is room for a read that is worth making. Slow events do not count
 * against the others, which get half of what the slow ones have left: so some is left when the next one turns
 * slow. */
void memory_limit_batch(struct relay *relay, struct batch *batch, int64_t now_ms)
{
    int batch_size = relay->settings->publisher.batch_size;
    int events = (int)g_hash_table_size(relay->deliveries) - weigh_slow_events(relay, now_ms);
    int64_t budget = (own_bytes(relay) - relay->memory.slow_bytes) / 2;
    int64_t bytes = MAX(budget - (relay->memory.bytes - relay->memory.slow_bytes), 1);

    if (events > 0 && (events > (BATCHES_IN_MEMORY - 1) * batch_size || bytes == 1 || bytes < budget / 4))
        return;
    batch->max_events = (int)CLAMP(bytes / MAX(relay->memory.event_bytes, 1), 1, batch_size);
    batch->max_bytes = bytes;
}

/* How many more events of `event_bytes` each the destination may have. HTTP destinations get half the
 * relay's memory, in equal parts, so that a silent one starves no other. */
int memory_room_for(const struct relay *relay, const struct destination *destination, bool for_retries,
                    int64_t event_bytes, int64_t now_ms)
{
    int room = destination_room(destination, for_retries, now_ms);

    if (!destination->is_http || destination->deliveries.length == 0)
        return room;
    int64_t half = own_bytes(relay) / 2;
    int64_t bytes =
        MIN(half - relay->memory.slow_bytes, half / relay->memory.http_routes - destination->bytes);

    return (int)CLAMP(bytes / MAX(event_bytes, 1), 0, room);
}

/* Over HTTP a stream's events leave one request at a time, so a long one would take all the room from the
 * others. */
int memory_stream_limit(const struct destination *destination)
{
    return destination->is_http ? MAX(HTTP_STREAM_EVENTS, HTTP_STREAM_BATCHES * destination->batch)
                                : G_MAXINT;
}
