/* The at-least-once sink. It has one producer, unless there are very many topics.
 *
 * Cost: for each request librdkafka walks every partition of every topic that the producer has ever had, and
 * serves them in turn. So each producer gets a slice of the topics: the work grows only with their number,
 * and an event waits behind one slice at most. */
#include "sink/kafka/modes.h"

#include "base/clock.h"
#include "sink/kafka/producer.h"

#include <assert.h>

enum {
    WIND_UP_MS = 5000,
    SLICE_TOPICS = 500,
    MAX_SLICES = 16,
    IDLE_MS = 10000,
};

static const struct property main_properties[] = {
    {"enable.idempotence", "true"}, {"enable.gapless.guarantee", "true"}, {"message.timeout.ms", "0"}, {0}};

/* Without idempotence a refusal leaves no gap in a sequence, so it disturbs no other event. */
static const struct property single_properties[] = {{"enable.idempotence", "false"},
                                                    {"acks", "all"},
                                                    {"retries", "0"},
                                                    {"batch.num.messages", "1"},
                                                    {"message.timeout.ms", "0"},
                                                    {0}};

/* It lasts for one life of its producer. */
struct slice {
    struct producer *producer;
    GHashTable *topics; /* a set of names */
    bool answered;      /* the broker has given a verdict of its own */
    int64_t used_ms;
};

struct gapless_sink {
    struct kafka_sink base;
    GPtrArray *slices; /* empty between two lives */
    bool recalled;

    struct trouble trouble;
    struct error cause;
    int64_t reopen_ms;
};

static void back_off(struct gapless_sink *self, const struct error *cause)
{
    self->cause = *cause;
    self->reopen_ms = clock_ms() + trouble_report(&self->trouble, "producing to Kafka", cause);
}

static void add_slice(struct gapless_sink *self)
{
    const struct kafka_sink_options *options = &self->base.options;
    struct error err;

    if (self->slices->len == MAX_SLICES || clock_ms() < self->reopen_ms)
        return;
    struct producer *producer =
        producer_open(options, options->single ? single_properties : main_properties, options->waker, &err);

    if (!producer) {
        back_off(self, &err);
        return;
    }
    struct slice *slice = g_new0(struct slice, 1);

    slice->producer = producer;
    slice->topics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_ptr_array_add(self->slices, slice);
}

static void free_slice(void *pointer)
{
    struct slice *slice = pointer;

    producer_close(slice->producer);
    g_hash_table_destroy(slice->topics);
    g_free(slice);
}

static struct slice *last_slice(const struct gapless_sink *self)
{
    assert(self->slices->len > 0);
    return self->slices->pdata[self->slices->len - 1];
}

static bool is_full(const struct slice *slice)
{
    return g_hash_table_size(slice->topics) >= SLICE_TOPICS;
}

/* Order: a topic stays with its producer for that one's life. If there can be no further producer, the last
 * takes more than its share. */
static struct slice *slice_for(struct gapless_sink *self, const char *topic)
{
    for (guint i = 0; i < self->slices->len; i++) {
        struct slice *slice = self->slices->pdata[i];

        if (g_hash_table_contains(slice->topics, topic))
            return slice;
    }
    if (is_full(last_slice(self)))
        add_slice(self);
    g_hash_table_add(last_slice(self)->topics, g_strdup(topic));
    return last_slice(self);
}

static bool kafka_accepts(struct sink *sink, struct error *err)
{
    struct gapless_sink *self = (struct gapless_sink *)sink;

    if (self->slices->len == 0)
        add_slice(self);
    if (self->slices->len == 0)
        *err = self->cause;
    for (guint i = 0; i < self->slices->len; i++) {
        struct producer *producer = ((struct slice *)self->slices->pdata[i])->producer;

        producer_poll(producer, 0); /* a failure that waits unseen must not be overtaken */
        if (producer_is_outdated(producer))
            return false;
    }
    return self->slices->len > 0;
}

/* Order: once a main producer has failed, it sends nothing that could overtake the failed event. */
static void kafka_send(struct sink *sink, struct delivery *delivery)
{
    struct gapless_sink *self = (struct gapless_sink *)sink;
    struct producer *producer = slice_for(self, delivery->destination)->producer;

    if (producer->failed && !self->base.options.single)
        producer_return(producer, delivery);
    else
        producer_send(producer, delivery);
    if (producer->reported->len == 1)
        waker_wake(self->base.options.waker);
}

static void take_reported(struct gapless_sink *self, struct slice *slice, GPtrArray *finished)
{
    GPtrArray *reported = slice->producer->reported;

    for (guint i = 0; i < reported->len && !slice->answered; i++) {
        slice->answered = ((const struct delivery *)reported->pdata[i])->verdict != VERDICT_RETURNED;
        if (slice->answered)
            trouble_clear(&self->trouble, "producing to Kafka");
    }
    g_ptr_array_extend(finished, reported, NULL, NULL);
    g_ptr_array_set_size(reported, 0);
}

/* Duplicates: a sound producer is given up only with nothing in flight. That is done to a full one that is
 * idle, or whose place is needed; but not to the first, which has the topics that are in use for longest. */
static bool is_spent(const struct gapless_sink *self, const struct slice *slice)
{
    return slice != self->slices->pdata[0] && is_full(slice) && slice->producer->in_flight.length == 0 &&
           (clock_ms() - slice->used_ms >= IDLE_MS ||
            (self->slices->len == MAX_SLICES && is_full(last_slice(self))));
}

/* Order: after any failure a main producer might let a stream's later events through, so its life ends.
 * Returns whether it has ended. */
static bool collect_slice(struct gapless_sink *self, struct slice *slice, int64_t deadline_ms,
                          GPtrArray *finished)
{
    struct producer *producer = slice->producer;

    producer_poll(producer, 0);
    if (producer->in_flight.length > 0 || producer->reported->len > 0)
        slice->used_ms = clock_ms();
    bool ends = producer_is_outdated(producer) || (self->recalled && producer->in_flight.length > 0) ||
                producer->is_short || (producer->failed && !self->base.options.single) ||
                is_spent(self, slice);

    if (ends)
        producer_wind_up(producer, (int)MAX(deadline_ms - clock_ms(), 0));
    take_reported(self, slice, finished);
    if (!ends)
        return false;
    if (producer->fatal.kind != ERROR_NONE && (!slice->answered || producer->is_short))
        back_off(self, &producer->fatal);
    log_debug("replacing a producer %s", producer->fatal.message);
    return true;
}

static void kafka_collect(struct sink *sink, GPtrArray *finished)
{
    struct gapless_sink *self = (struct gapless_sink *)sink;
    int64_t deadline_ms = clock_ms() + WIND_UP_MS;

    for (guint i = self->slices->len; i-- > 0;) {
        if (collect_slice(self, self->slices->pdata[i], deadline_ms, finished)) {
            g_ptr_array_remove_index(self->slices, i);
            sink->replaced++;
        }
    }
    self->recalled = false;
}

static void kafka_recall(struct sink *sink)
{
    struct gapless_sink *self = (struct gapless_sink *)sink;

    self->recalled = true;
    waker_wake(self->base.options.waker);
}

static void kafka_close(struct sink *sink)
{
    g_ptr_array_unref(((struct gapless_sink *)sink)->slices);
    g_hash_table_destroy(((struct kafka_sink *)sink)->settled);
    g_free(sink);
}

struct kafka_sink *at_least_once_open(void)
{
    struct gapless_sink *self = g_new0(struct gapless_sink, 1);

    self->base.sink = (struct sink){.accepts = kafka_accepts,
                                    .send = kafka_send,
                                    .collect = kafka_collect,
                                    .recall = kafka_recall,
                                    .close = kafka_close};
    self->slices = g_ptr_array_new_with_free_func(free_slice);
    return &self->base;
}
