#include "ops/change/sender.h"

#include "base/clock.h"
#include "relay/route.h"
#include "sink/http/http.h"
#include "sink/kafka/kafka.h"
#include "sink/kafka/reader.h"

enum {
    TRIES = 5,
    FIRST_PAUSE_MS = 250,
    SILENCE_MS = 30000,
    POLL_MS = 100,
};

struct sender {
    const struct settings *settings;
    const char *destination;
    bool is_http;
    struct waker waker;
    struct cluster *cluster;
    struct sink *sinks[SINK_COUNT];

    /* Where the main producer has delivered, in its present life. */
    GHashTable *proven_keys; /* borrowed from the deliveries of one call */
    GHashTable *proven_partitions;
    int partitions; /* of the topic; 0 if unknown */
    unsigned life;
    bool is_silent; /* Kafka has not answered, and the sinks are closed */
};

struct sender *sender_new(const struct settings *settings, const char *destination)
{
    struct sender *sender = g_new(struct sender, 1);

    *sender = (struct sender){settings, destination, route_of_url(settings, destination) != NULL,
                              .proven_keys = g_hash_table_new(g_str_hash, g_str_equal),
                              .proven_partitions = g_hash_table_new(NULL, NULL)};
    waker_init(&sender->waker);
    return sender;
}

static void close_sinks(struct sender *sender)
{
    for (int kind = 0; kind < SINK_COUNT; kind++) {
        if (sender->sinks[kind])
            sender->sinks[kind]->close(sender->sinks[kind]);
        sender->sinks[kind] = NULL;
    }
}

void sender_free(struct sender *sender)
{
    if (!sender)
        return;
    close_sinks(sender);
    cluster_close(sender->cluster);
    waker_destroy(&sender->waker);
    g_hash_table_destroy(sender->proven_keys);
    g_hash_table_destroy(sender->proven_partitions);
    g_free(sender);
}

static void wake(void *waker)
{
    waker_wake(waker);
}

static struct sink *open_sink(struct sender *sender, enum sink_kind kind, struct error *why)
{
    if (kind == SINK_HTTP)
        return http_sink_open(&sender->waker);
    if (!sender->cluster)
        sender->cluster = cluster_open(sender->settings, wake, &sender->waker, why);
    if (!sender->cluster || !cluster_await(sender->cluster, why))
        return NULL;
    return kafka_sink_open(&(struct kafka_sink_options){sender->settings, sender->cluster, &sender->waker,
                                                        DELIVERY_AT_LEAST_ONCE, kind == SINK_KAFKA_SINGLE},
                           NULL);
}

static int count_partitions(const struct sender *sender)
{
    struct error ignored;
    struct topic_facts facts;
    struct reader *reader = reader_open(sender->settings, &ignored);
    bool is_known = reader && reader_describe(reader, sender->destination, &facts, &ignored);

    reader_close(reader);
    return is_known ? facts.partitions : 0;
}

/* The sink, once it takes deliveries for the destination. */
static struct sink *await_sink(struct sender *sender, enum sink_kind kind, struct error *why)
{
    struct sink *sink = sender->sinks[kind] = sender->sinks[kind] ?: open_sink(sender, kind, why);
    g_autoptr(GPtrArray) none = g_ptr_array_new();

    for (int64_t deadline_ms = clock_ms() + SILENCE_MS; sink && clock_ms() < deadline_ms;) {
        error_set(why, ERROR_NONE, "Kafka has not answered for %d s", SILENCE_MS / 1000);
        sink->collect(sink, none);
        enum readiness readiness =
            sink->check ? sink->check(sink, sender->destination, why) : READINESS_READY;

        if (readiness == READINESS_READY && (!sink->accepts || sink->accepts(sink, why)))
            return sink;
        if (readiness != READINESS_UNKNOWN && why->kind != ERROR_NONE)
            break;
        waker_sleep(&sender->waker, POLL_MS);
    }
    return NULL;
}

/* Order: as in a relay, an event is sent with an earlier one of its stream only if a failure of that would
 * keep it out too. The main producer sees to that where it has delivered before, and so does one HTTP batch.
 */
static bool may_join(const struct sender *sender, enum sink_kind kind, const GPtrArray *wave,
                     GHashTable *keys, const struct delivery *next)
{
    const char *key = next->event.key;
    bool is_all_proven =
        sender->partitions && (int)g_hash_table_size(sender->proven_partitions) >= sender->partitions;

    if (kind == SINK_HTTP)
        return (int)wave->len < next->route->batch &&
               ((struct delivery *)wave->pdata[0])->route == next->route;
    return kind == SINK_KAFKA && (!key || is_all_proven || !g_hash_table_contains(keys, key) ||
                                  g_hash_table_contains(sender->proven_keys, key));
}

/* A wave is the deliveries that are in flight together. None is passed over, so one partition, or a receiver,
 * gets all in their order. */
static GPtrArray *gather_wave(struct sender *sender, enum sink_kind kind, const GPtrArray *deliveries,
                              guint first)
{
    g_autoptr(GHashTable) keys = g_hash_table_new(g_str_hash, g_str_equal);
    GPtrArray *wave = g_ptr_array_new();

    if (kind == SINK_KAFKA && sender->life != sender->sinks[kind]->replaced + 1) {
        sender->life = sender->sinks[kind]->replaced + 1;
        sender->partitions = count_partitions(sender);
        g_hash_table_remove_all(sender->proven_keys);
        g_hash_table_remove_all(sender->proven_partitions);
    }
    for (guint i = first; i < deliveries->len; i++) {
        struct delivery *next = deliveries->pdata[i];

        if (next->verdict == VERDICT_DELIVERED || next->verdict == VERDICT_REJECTED ||
            (wave->len > 0 && !may_join(sender, kind, wave, keys, next)))
            break;
        g_ptr_array_add(wave, next);
        if (next->event.key)
            g_hash_table_add(keys, (void *)next->event.key);
    }
    return wave;
}

/* False if Kafka falls silent. A request has a time limit of its own. */
static bool send_wave(struct sender *sender, enum sink_kind kind, const GPtrArray *wave)
{
    struct sink *sink = sender->sinks[kind];
    g_autoptr(GPtrArray) finished = g_ptr_array_new();

    for (guint i = 0; i < wave->len; i++) {
        struct delivery *delivery = wave->pdata[i];

        g_clear_pointer(&delivery->reason, g_free);
        delivery->verdict = VERDICT_NONE;
        sink->send(sink, delivery);
    }
    if (sink->flush)
        sink->flush(sink);
    for (int64_t heard_ms = clock_ms(); kind == SINK_HTTP || clock_ms() - heard_ms < SILENCE_MS;) {
        guint known = finished->len;

        sink->collect(sink, finished);
        for (; known < finished->len; known++, heard_ms = clock_ms()) {
            const struct delivery *delivery = finished->pdata[known];

            if (kind == SINK_KAFKA && delivery->verdict == VERDICT_DELIVERED) {
                g_hash_table_add(sender->proven_partitions, GINT_TO_POINTER(delivery->partition));
                if (delivery->event.key)
                    g_hash_table_add(sender->proven_keys, (void *)delivery->event.key);
            }
        }
        if (finished->len == wave->len)
            return true;
        waker_sleep(&sender->waker, POLL_MS);
    }
    return false;
}

static void blame(struct delivery *delivery, const struct error *why)
{
    g_free(delivery->reason);
    delivery->reason = error_text(why);
}

/* Sends that delivery, and with it as many of the next as may go. After a failure on Kafka it goes alone, as
 * only then is a refusal its own fault. */
static bool deliver(struct sender *sender, const GPtrArray *deliveries, guint index)
{
    struct delivery *delivery = deliveries->pdata[index];
    struct error why;

    for (int tries = 0; tries < TRIES; tries++) {
        enum sink_kind kind = sender->is_http      ? SINK_HTTP
                              : delivery->attempts ? SINK_KAFKA_SINGLE
                                                   : SINK_KAFKA;

        if (delivery->verdict == VERDICT_DELIVERED || delivery->verdict == VERDICT_REJECTED ||
            sender->is_silent)
            break;
        if (tries > 0)
            g_usleep(1000 *
                     (gulong)CLAMP(delivery->retry_after_ms, FIRST_PAUSE_MS << (tries - 1), SILENCE_MS));
        if (!await_sink(sender, kind, &why)) {
            blame(delivery, &why);
            continue;
        }
        g_autoptr(GPtrArray) wave = gather_wave(sender, kind, deliveries, index);

        sender->is_silent = !send_wave(sender, kind, wave);
        if (sender->is_silent)
            close_sinks(sender);
        for (guint i = 0; i < wave->len; i++)
            ((struct delivery *)wave->pdata[i])->attempts++;
    }
    return delivery->verdict == VERDICT_DELIVERED;
}

const struct delivery *sender_send(struct sender *sender, const GPtrArray *deliveries)
{
    struct delivery *stop = NULL;

    for (guint i = 0; !stop && i < deliveries->len; i++)
        if (!deliver(sender, deliveries, i))
            stop = deliveries->pdata[i];
    if (stop && !stop->reason)
        stop->reason = g_strdup("Kafka has not acknowledged it");
    g_hash_table_remove_all(sender->proven_keys);
    return stop;
}
