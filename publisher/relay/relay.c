#include "relay/parts.h"

enum {
    IDLE_MS = 1000,
    BUSY_MS = 50,
    NEW_EVENTS_TURN_MS = 50,
    PAUSES_MS = 250,
};

static bool may_read(struct relay *relay, int64_t now_ms)
{
    struct error why;

    return relay->leases->len > 0 && now_ms < relay->assignment->trusted_until_ms &&
           (relay->memory.http_routes > 0 || admit_kafka_works(relay, &why));
}

/* Waiting events go first, as a stream flows freely again only once they have caught up. But new events get a
 * turn every NEW_EVENTS_TURN_MS, and neither kind gets two in a row while the other has waited that long. */
static bool read_some(struct relay *relay, struct error *err)
{
    int64_t now_ms = relay_now_ms(relay);

    if (!may_read(relay, now_ms))
        return true;
    bool is_paused = admit_is_paused(relay, "");
    bool needs_pauses = (is_paused || g_hash_table_size(relay->deliveries) > 0) &&
                        relay_is_time(relay, relay->pauses_ms + PAUSES_MS, now_ms);
    bool for_new = !is_paused && relay_is_time(relay, read_time_ms(relay), now_ms);
    bool for_waiting = relay_is_time(relay, relay->waiting.review_ms, now_ms);

    if (!for_new && !for_waiting && !needs_pauses)
        return true;
    g_autoptr(GPtrArray) deliveries = g_ptr_array_new_with_free_func(delivery_free);
    struct batch batch = {.deliveries = deliveries};
    bool is_new_turn = !relay->read.went_last && now_ms - relay->read.read_ms >= NEW_EVENTS_TURN_MS;

    memory_limit_batch(relay, &batch, now_ms);
    if (batch.max_events == 0 && !needs_pauses)
        return true;
    relay->read.went_last = for_new && batch.max_events > 0 && (!for_waiting || is_new_turn);
    return relay->read.went_last ? read_new_events(relay, &batch, err) : waiting_read_due(relay, &batch, err);
}

static void begin_turn(struct relay *relay, const struct assignment *assignment)
{
    int64_t now_ms = relay_now_ms(relay);

    relay->assignment = assignment;
    relay->round++;

    /* Idle relays all wake at the same moment. */
    relay->wake_ms =
        now_ms + (g_hash_table_size(relay->deliveries) > 0 ? BUSY_MS : IDLE_MS - now_ms % IDLE_MS);
    partitions_follow_claims(relay);
    send_collect(relay);
}

/* Order: what must wait is written to the waiting table before anything more is read, or the position is
 * stored. Each step is only reached if those before it have succeeded. */
bool relay_step(struct relay *relay, const struct assignment *assignment, struct error *err)
{
    begin_turn(relay, assignment);
    return send_ready(relay, true, err) && settle_write(relay, err) && partitions_tend(relay, err) &&
           lease_renew(relay, err) && read_some(relay, err) && send_ready(relay, true, err);
}

void relay_step_without_source(struct relay *relay, const struct assignment *assignment)
{
    struct error unused;

    begin_turn(relay, assignment);
    bool sent = send_ready(relay, false, &unused);

    g_assert(sent);
}

struct relay_state relay_state(const struct relay *relay)
{
    int in_memory = (int)g_hash_table_size(relay->deliveries);
    bool is_behind = relay->leases->len > 0 && relay->read.has_more;

    return (struct relay_state){
        .wake_ms = relay->wake_ms,
        .in_memory = in_memory,
        .awaits_sinks = in_memory > (int)(relay->settle.acknowledged->len + relay->settle.locked->len),
        .is_behind = is_behind,
        .is_busy = is_behind || in_memory > (int)relay->settle.locked->len,
        .sink_trouble = relay->send.trouble.kind != ERROR_NONE ? &relay->send.trouble : NULL,
    };
}

static guint hash_delivery(const void *delivery)
{
    return (guint)((const struct delivery *)delivery)->reference.number;
}

/* The names of destinations are shared, so their addresses tell them apart. */
static gboolean is_same_delivery(const void *one, const void *other)
{
    const struct delivery *a = one;
    const struct delivery *b = other;

    return a->reference.number == b->reference.number && a->reference.identity == b->reference.identity &&
           (!a->reference.is_branch || !b->reference.is_branch || a->bound_for == b->bound_for);
}

static void partition_free(void *pointer)
{
    struct partition *partition = pointer;

    g_clear_pointer(&partition->unread, g_array_unref);
    g_free(partition);
}

struct relay *relay_new(const struct settings *settings, struct host *host, struct source *source,
                        struct sink *const sinks[SINK_COUNT], struct registry *registry, uint32_t seed)
{
    struct relay *relay = g_new(struct relay, 1);

    *relay = (struct relay){
        .settings = settings,
        .host = host,
        .source = source,
        .registry = registry,
        .sinks = {sinks[SINK_KAFKA], sinks[SINK_KAFKA_SINGLE], sinks[SINK_HTTP]},
        .random = g_rand_new_with_seed(seed),
        .partitions = g_ptr_array_new_with_free_func(partition_free),
        .leases = g_array_new(FALSE, FALSE, sizeof(struct lease)),
        .deliveries = g_hash_table_new_full(hash_delivery, is_same_delivery, delivery_free, NULL),
        .streams = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL),
        .destinations = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, destination_free),
        .pauses = g_ptr_array_new_with_free_func(g_free),
        .partition.stored = ranges_new(),
        .read.numbers_an_event = 1,
        .waiting.review_ms = NEVER_MS,
        .admit.router = router_new(settings),
        .send.runnable = g_ptr_array_new(),
        .settle = {.acknowledged = g_ptr_array_new(),
                   .locked = g_ptr_array_new(),
                   .parking = g_ptr_array_new(),
                   .delayed = g_ptr_array_new()},
        .memory.event_bytes = settings->publisher.max_event_bytes / 16,
    };
    position_init(&relay->read.position);
    message_init(&relay->admit.message);
    for (size_t i = 0; i < settings->route_count; i++)
        relay->memory.http_routes += settings->routes[i].url != NULL;
    return relay;
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    GPtrArray *lists[] = {relay->partitions,          relay->pauses,        relay->send.runnable,
                          relay->settle.acknowledged, relay->settle.locked, relay->settle.parking,
                          relay->settle.delayed};

    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++)
        g_ptr_array_unref(lists[i]);
    message_destroy(&relay->admit.message);
    position_destroy(&relay->read.position);
    router_free(relay->admit.router);
    g_array_unref(relay->partition.stored);
    g_hash_table_destroy(relay->deliveries);
    g_hash_table_destroy(relay->streams);
    g_hash_table_destroy(relay->destinations);
    g_array_unref(relay->leases);
    g_rand_free(relay->random);
    g_free(relay);
}
