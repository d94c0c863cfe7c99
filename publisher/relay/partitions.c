/* Takes partitions on, stores where their next owner would begin, and gives them back once they are finished.
 */
#include "relay/parts.h"

enum {
    FINISH_MS = 1000,  /* a closing partition goes on sending what it has read for so long, */
    RECALL_MS = 2000,  /* then takes back what has not left the sinks, */
    ABANDON_MS = 6000, /* and then gives up marking events that stay locked */
    STORED_RANGES = 32,
};

struct partition *partitions_find(const struct relay *relay, int number)
{
    for (guint i = 0; i < relay->partitions->len; i++) {
        struct partition *partition = relay->partitions->pdata[i];

        if (partition->lease.partition == number)
            return partition;
    }
    return NULL;
}

static void list_leases(struct relay *relay)
{
    g_array_set_size(relay->leases, 0);
    for (guint i = 0; i < relay->partitions->len; i++) {
        const struct partition *partition = relay->partitions->pdata[i];

        if (!partition->closing_ms)
            g_array_append_val(relay->leases, partition->lease);
    }
    g_array_set_size(relay->partition.stored, 0);
}

/* A partition's unread numbers join those of the others. What is then scanned again of theirs is finished,
 * waiting or in memory, and is passed over. */
static void begin_reading(struct relay *relay, const GArray *unread)
{
    list_leases(relay);
    position_wake(&relay->read.position);
    ranges_add(relay->read.position.unread, unread);
    relay->read.has_more = true;
    relay->waiting.has_streams = true;
    relay->waiting.review_ms = 0;
    relay->read.went_last = true; /* what was edited meanwhile is seen to first */
}

/* The relay's position goes on for the other partitions, so this one keeps a copy. */
static void begin_closing(struct relay *relay, struct partition *partition)
{
    if (partition->closing_ms)
        return;
    partition->closing_ms = MAX(relay_now_ms(relay), 1);
    partition->unread = ranges_new();
    position_export(&relay->read.position, partition->unread);
    list_leases(relay);
    if (relay->leases->len == 0) {
        position_wake(&relay->read.position);
        g_array_set_size(relay->read.position.unread, 0);
    }
}

/* For a move that was called off. A partition that is too far gone is closed, and then opened again. */
static void undo_closing(struct relay *relay, struct partition *partition)
{
    if (!partition->unread || partition->is_misrouted || partition->is_stopped)
        return;
    g_autoptr(GArray) unread = g_steal_pointer(&partition->unread);

    partition->closing_ms = 0;
    begin_reading(relay, unread);
}

void partitions_reroute(struct relay *relay, int number)
{
    struct partition *partition = partitions_find(relay, number);

    partition->is_misrouted = true;
    begin_closing(relay, partition);
    relay->wake_ms = partition->closing_ms;
}

static void recall(struct relay *relay, const struct partition *partition)
{
    bool is_awaited[SINK_COUNT] = {false};
    GHashTableIter iterator;
    void *key;

    g_hash_table_iter_init(&iterator, relay->streams);
    while (g_hash_table_iter_next(&iterator, &key, NULL)) {
        const struct stream *stream = key;

        if (stream->in_flight > 0 && partition_of(stream->open.head->data) == partition)
            is_awaited[stream->sink] = true;
    }
    for (int kind = 0; kind < SINK_COUNT; kind++)
        if (is_awaited[kind])
            relay->sinks[kind]->recall(relay->sinks[kind]);
}

static void hurry(struct relay *relay, struct partition *partition, int64_t now_ms)
{
    partition->is_stopped |= relay_is_time(relay, partition->closing_ms + FINISH_MS, now_ms);
    if (relay_is_time(relay, MAX(partition->closing_ms + RECALL_MS, relay->partition.recall_ms), now_ms))
        recall(relay, partition);
    if (relay_is_time(relay, partition->closing_ms + ABANDON_MS, now_ms))
        settle_abandon_locked(relay, partition);
}

static bool is_wanted(const struct relay *relay, const struct claim *claim)
{
    return claim->state == CLAIM_OWNED && !relay->assignment->is_stopping;
}

void partitions_follow_claims(struct relay *relay)
{
    const GArray *claims = relay->assignment->claims;
    int64_t now_ms = relay_now_ms(relay);

    for (guint i = 0; i < claims->len; i++) {
        const struct claim *claim = &g_array_index(claims, struct claim, i);
        struct partition *partition = partitions_find(relay, claim->lease.partition);

        if (claim->has_changes)
            relay->waiting.review_ms = MIN(relay->waiting.review_ms, now_ms);
        if (!partition && !is_wanted(relay, claim))
            relay->host->release(relay->host, claim->lease.partition);
        if (!partition)
            continue;
        g_assert(partition->lease.token == claim->lease.token);
        if (is_wanted(relay, claim))
            undo_closing(relay, partition);
        else
            begin_closing(relay, partition);
        partition->is_stopped |= claim->state == CLAIM_LOST;
        if (partition->closing_ms)
            hurry(relay, partition, now_ms);
    }
    if (now_ms >= relay->partition.recall_ms)
        relay->partition.recall_ms = now_ms + FINISH_MS;
}

static bool open_partition(struct relay *relay, const struct lease *lease, bool reroute, struct error *err)
{
    g_autoptr(GArray) unread = ranges_new();

    if (!relay->source->open_partition(relay->source, lease, reroute, unread, err))
        return false;
    g_ptr_array_remove(relay->partitions, partitions_find(relay, lease->partition));
    g_ptr_array_add(relay->partitions,
                    g_memdup2(&(struct partition){.lease = *lease}, sizeof(struct partition)));
    begin_reading(relay, unread);
    return true;
}

/* Duplicates: a partition is given back only when all that was read of it is settled. One that is still
 * wanted is opened again. */
static bool finish_closing(struct relay *relay, struct partition *partition, const struct claim *claim,
                           struct error *err)
{
    g_autoptr(GArray) lease = g_array_new(FALSE, FALSE, sizeof(struct lease));

    g_assert(partition->in_memory == 0);
    if (partition->unread) {
        ranges_coarsen(partition->unread, STORED_RANGES);
        if (!relay->source->store_position(relay->source, g_array_append_val(lease, partition->lease),
                                           partition->unread, err))
            return false;
        /* It is stored only once. An opening that fails halfway may add numbers, which a second store would
         * erase. */
        g_clear_pointer(&partition->unread, g_array_unref);
    }
    if (is_wanted(relay, claim))
        return open_partition(relay, &claim->lease, partition->is_misrouted, err);
    relay->host->release(relay->host, claim->lease.partition);
    g_ptr_array_remove(relay->partitions, partition);
    return true;
}

/* Nothing is lost: the stored position holds the number of every pending event that has no entry. Those are
 * the events that were not seen, and those that are only in memory. */
static bool store_position(struct relay *relay, struct error *err)
{
    g_autoptr(GArray) in_memory = ranges_new();
    g_autoptr(GArray) unread = ranges_new();
    GHashTableIter iterator;
    void *key;

    g_hash_table_iter_init(&iterator, relay->deliveries);
    while (g_hash_table_iter_next(&iterator, &key, NULL)) {
        const struct delivery *delivery = key;
        struct range number = {delivery->reference.number, delivery->reference.number};

        if (!delivery->has_entry)
            g_array_append_val(in_memory, number);
    }
    ranges_add(unread, in_memory);
    position_export(&relay->read.position, unread);
    ranges_coarsen(unread, STORED_RANGES);
    if (ranges_equal(unread, relay->partition.stored))
        return true;
    g_array_set_size(relay->partition.stored, 0);
    if (!relay->source->store_position(relay->source, relay->leases, unread, err))
        return false;
    ranges_add(relay->partition.stored, unread);
    return true;
}

static gboolean is_forgettable(void *name, void *destination, void *now_ms)
{
    (void)name;
    return destination_is_forgettable(destination, *(const int64_t *)now_ms);
}

bool partitions_tend(struct relay *relay, struct error *err)
{
    const GArray *claims = relay->assignment->claims;
    int64_t now_ms = relay_now_ms(relay);

    for (guint i = 0; i < claims->len; i++) {
        const struct claim *claim = &g_array_index(claims, struct claim, i);
        struct partition *partition = partitions_find(relay, claim->lease.partition);

        if (!partition && is_wanted(relay, claim) && !open_partition(relay, &claim->lease, false, err))
            return false;
        if (partition && partition->closing_ms && partition->in_memory == 0 &&
            !finish_closing(relay, partition, claim, err))
            return false;
    }
    if (relay->leases->len == 0 || now_ms < relay->partition.store_ms)
        return true;
    relay->partition.store_ms = now_ms + relay->assignment->store_ms;
    g_hash_table_foreach_remove(relay->destinations, is_forgettable, &now_ms);
    return store_position(relay, err);
}
