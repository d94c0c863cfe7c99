/* Takes events from the waiting table when they are due, as far as their destinations have room. */
#include "relay/parts.h"

#include "base/reason.h"

#include <string.h>

enum {
    BUSY_REVIEW_MS = 50,
    CLOSED_REVIEW_MS = 250, /* while all that is due waits for its destination */
    MAX_DOUBLINGS = 8,
};

static struct queue *queue_at(const GArray *queues, guint index)
{
    return &g_array_index(queues, struct queue, index);
}

/* Never a false all-clear: `status` shows the cause that is stored with a queue, so that is kept true. */
static bool explain(struct relay *relay, const struct queue *queue, struct destination *destination,
                    struct error *err)
{
    g_autofree char *cause = reason_without_response(destination_cause(destination));
    bool is_outdated = destination->readiness == READINESS_UNAVAILABLE ? g_strcmp0(queue->cause, cause) != 0
                                                                       : cause && !queue->cause;

    admit_tell_cause(relay, destination);
    return !is_outdated || relay->source->explain(relay->source, relay->leases, queue, cause, err);
}

static int64_t random_number(struct relay *relay, const struct queue *queue)
{
    double width = (double)queue->numbers.last - (double)queue->numbers.first;

    return MIN(queue->numbers.first + (int64_t)(width * g_rand_double(relay->random)), queue->numbers.last);
}

/* A doubted destination may refuse only some events, such as the many at the front. So its probe is an event
 * that has not been tried, if there is one: in turn the newest, the oldest, and one at random. */
static void plan_probe(struct relay *relay, const struct destination *destination, const GPtrArray *queues)
{
    bool newest = destination->reads % 3 == 1;
    bool oldest = destination->reads % 3 == 2;
    guint start = (guint)g_rand_int_range(relay->random, 0, (int)queues->len);
    struct queue *best = queues->pdata[start];

    for (guint i = 1; i < queues->len; i++) {
        struct queue *queue = queues->pdata[(start + i) % queues->len];

        if (!queue->is_retry && (best->is_retry || (newest && queue->numbers.last > best->numbers.last) ||
                                 (oldest && queue->numbers.first < best->numbers.first)))
            best = queue;
    }
    best->limit = 1;
    best->newest_first = newest;
    best->from = oldest ? INT64_MIN : random_number(relay, best);
}

/* Shares the destination's room among its queues. */
static void plan_destination(struct relay *relay, struct destination *destination, const GPtrArray *queues,
                             int room, int64_t most)
{
    bool is_mixed = destination_is_mixed(destination, relay_now_ms(relay));
    bool needs_probe = true;

    destination->reads++;
    for (guint i = 0; i < queues->len; i++) {
        struct queue *queue = queues->pdata[i];

        queue->limit = destination_takes_only_probes(destination, queue->is_retry)
                           ? 0
                           : (int)CLAMP(room / (int)queues->len, 1, most);
        needs_probe &= queue->limit == 0;
        queue->stream_limit = memory_stream_limit(destination);
        queue->from = is_mixed && destination->reads % 3 == 0 ? random_number(relay, queue) : INT64_MIN;
        queue->newest_first = is_mixed && destination->reads % 3 == 1;
    }
    if (needs_probe)
        plan_probe(relay, destination, queues);
}

static int room_of(const struct relay *relay, const struct destination *destination, bool for_retries)
{
    int64_t event_bytes = destination->bytes / MAX(destination->deliveries.length, 1);

    return memory_room_for(relay, destination, for_retries, event_bytes, relay_now_ms(relay));
}

static int by_destination(const void *one, const void *other)
{
    return strcmp(((const struct queue *)one)->destination, ((const struct queue *)other)->destination);
}

/* Gives each queue its limit. Returns those that have one, from a random start, as the first may use up the
 * read. */
static GArray *plan(struct relay *relay, GArray *queues, int max_events)
{
    g_autoptr(GPtrArray) open = g_ptr_array_new();
    g_autoptr(GPtrArray) siblings = g_ptr_array_new();
    GArray *planned = g_array_new(FALSE, FALSE, sizeof(struct queue));

    g_array_sort(queues, by_destination);
    for (guint i = 0; i < queues->len; i++)
        if (room_of(relay, admit_destination(relay, queue_at(queues, i)->destination),
                    queue_at(queues, i)->is_retry))
            g_ptr_array_add(open, queue_at(queues, i));
    for (guint i = 0; i < open->len; i++) {
        struct destination *destination =
            admit_destination(relay, ((struct queue *)open->pdata[i])->destination);

        g_ptr_array_add(siblings, open->pdata[i]);
        if (i + 1 < open->len && by_destination(open->pdata[i], open->pdata[i + 1]) == 0)
            continue;
        plan_destination(
            relay, destination, siblings, room_of(relay, destination, false),
            MIN((int64_t)MAX(max_events / (int)open->len, 1) << relay->waiting.doublings, max_events));
        g_ptr_array_set_size(siblings, 0);
    }
    for (guint i = 0, start = g_rand_int(relay->random) / 2; i < open->len && (int)planned->len < max_events;
         i++)
        if (((struct queue *)open->pdata[(start + i) % open->len])->limit > 0)
            g_array_append_vals(planned, open->pdata[(start + i) % open->len], 1);
    return planned;
}

/* Order: a stream's next entries are read only when none of its earlier ones is in memory. */
static GArray *list_busy_streams(const struct relay *relay)
{
    GArray *busy = g_array_new(FALSE, FALSE, sizeof(int64_t));
    GHashTableIter iterator;
    void *key;

    g_hash_table_iter_init(&iterator, relay->streams);
    while (g_hash_table_iter_next(&iterator, &key, NULL))
        if (((const struct stream *)key)->entries > 0)
            g_array_append_val(busy, ((const struct stream *)key)->id);
    return busy;
}

/* A read is shared equally among the queues. Where a few long streams are all that most of them leave, that
 * would make for small reads, so the shares grow until the reads are full. */
static void adapt_shares(struct relay *relay, const GArray *events, int max_events)
{
    const struct reference *found = (const struct reference *)events->data;
    bool has_more = false;

    for (guint i = 0; i < events->len; i++)
        has_more |= !found[i].is_last && (i + 1 == events->len || found[i + 1].stream != found[i].stream);
    if (has_more && (int)events->len < max_events / 2)
        relay->waiting.doublings = MIN(relay->waiting.doublings + 1, MAX_DOUBLINGS);
    else if (!has_more || (int)events->len > max_events)
        relay->waiting.doublings = MAX(relay->waiting.doublings - 1, 0);
}

static bool take_due(struct relay *relay, GArray *queues, struct batch *batch, GPtrArray *admitted,
                     struct error *err)
{
    g_autoptr(GArray) planned = plan(relay, queues, batch->max_events);

    if (planned->len == 0)
        return true;
    g_autoptr(GArray) busy = list_busy_streams(relay);
    g_autoptr(GArray) events = g_array_new(FALSE, FALSE, sizeof(struct reference));

    if (!relay->source->scan_waiting(relay->source, relay->leases, planned, busy, events, err))
        return false;
    adapt_shares(relay, events, batch->max_events);
    return events->len == 0 || (relay->source->fetch(relay->source, events, batch, err) &&
                                admit_events(relay, batch, admitted, err));
}

static void schedule(struct relay *relay, const struct review *review, bool took_some)
{
    int64_t now_ms = relay_now_ms(relay);
    int64_t wait_ms = review->next_ms;

    if (review->queues->len > 0)
        wait_ms = MIN(wait_ms, took_some                              ? 0
                               : g_hash_table_size(relay->deliveries) ? BUSY_REVIEW_MS
                                                                      : CLOSED_REVIEW_MS);
    relay->waiting.review_ms = wait_ms == INT64_MAX ? NEVER_MS : now_ms + wait_ms;
    relay->wake_ms = now_ms;
}

bool waiting_read_due(struct relay *relay, struct batch *batch, struct error *err)
{
    g_autoptr(GArray) queues = g_array_new(FALSE, FALSE, sizeof(struct queue));
    g_autoptr(GArray) misrouted = g_array_new(FALSE, FALSE, sizeof(int));
    struct review review = {
        .in_memory = relay->deliveries, .queues = queues, .misrouted = misrouted, .pauses = relay->pauses};
    g_autoptr(GPtrArray) admitted = g_ptr_array_new();
    guint in_memory = g_hash_table_size(relay->deliveries);

    g_assert(relay->settle.parking->len == 0);
    g_array_set_clear_func(queues, queue_clear);
    if (!relay->source->review(relay->source, relay->leases, &review, err))
        return false;
    relay->round++;
    relay->pauses_ms = relay_now_ms(relay);
    relay->waiting.has_streams = review.has_streams;
    relay->read.has_more |= review.has_released;
    for (guint i = 0; i < misrouted->len; i++)
        partitions_reroute(relay, g_array_index(misrouted, int, i));
    for (guint i = 0; i < queues->len; i++)
        if (!explain(relay, queue_at(queues, i), admit_destination(relay, queue_at(queues, i)->destination),
                     err))
            return false;
    if (batch->max_events > 0 &&
        !(take_due(relay, queues, batch, admitted, err) && lease_admitted(relay, admitted, err)))
        return false;
    schedule(relay, &review, g_hash_table_size(relay->deliveries) > in_memory);
    return true;
}
