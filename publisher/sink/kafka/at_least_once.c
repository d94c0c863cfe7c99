/* The at-least-once sink. */
#include "sink/kafka/modes.h"

#include "base/clock.h"
#include "sink/kafka/producer.h"

#include <assert.h>

enum {
    WIND_UP_MS = 5000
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

struct gapless_sink {
    struct kafka_sink base;
    struct producer *producer; /* NULL between two lives */
    bool recalled;
    bool answered; /* in this life, the broker has given a verdict of its own */

    struct trouble trouble;
    struct error cause;
    int64_t reopen_ms;
};

static void back_off(struct gapless_sink *self, const struct error *cause)
{
    self->cause = *cause;
    self->reopen_ms = clock_ms() + trouble_report(&self->trouble, "producing to Kafka", cause);
}

static bool kafka_accepts(struct sink *sink, struct error *err)
{
    struct gapless_sink *self = (struct gapless_sink *)sink;

    if (!self->producer && clock_ms() >= self->reopen_ms) {
        self->answered = false;
        self->producer = producer_open(&self->base.options,
                                       self->base.options.single ? single_properties : main_properties,
                                       self->base.options.waker, err);
        if (!self->producer)
            back_off(self, err);
    }
    if (self->producer)
        producer_poll(self->producer, 0); /* a failure that waits unseen must not be overtaken */
    else
        *err = self->cause;
    return self->producer && !producer_is_outdated(self->producer);
}

/* Order: once the main producer has failed, it sends nothing that could overtake the failed event. */
static void kafka_send(struct sink *sink, struct delivery *delivery)
{
    struct gapless_sink *self = (struct gapless_sink *)sink;

    assert(self->producer);
    if (self->producer->failed && !self->base.options.single)
        producer_return(self->producer, delivery);
    else
        producer_send(self->producer, delivery);
    if (self->producer->reported->len == 1)
        waker_wake(self->base.options.waker);
}

static void take_reported(struct gapless_sink *self, GPtrArray *finished)
{
    GPtrArray *reported = self->producer->reported;

    for (guint i = 0; i < reported->len && !self->answered; i++)
        self->answered = ((const struct delivery *)reported->pdata[i])->verdict != VERDICT_RETURNED;
    if (self->answered)
        trouble_clear(&self->trouble, "producing to Kafka");
    g_ptr_array_extend(finished, reported, NULL, NULL);
    g_ptr_array_set_size(reported, 0);
}

/* Order: after any failure the main producer might let a stream's later events through, so its life ends. */
static void kafka_collect(struct sink *sink, GPtrArray *finished)
{
    struct gapless_sink *self = (struct gapless_sink *)sink;
    struct producer *producer = self->producer;

    if (!producer)
        return;
    producer_poll(producer, 0);
    bool ends = producer_is_outdated(producer) || (self->recalled && producer->in_flight.length > 0) ||
                producer->is_short || (producer->failed && !self->base.options.single);

    self->recalled = false;
    if (ends)
        producer_wind_up(producer, WIND_UP_MS);
    take_reported(self, finished);
    if (!ends)
        return;
    if (producer->fatal.kind != ERROR_NONE && (!self->answered || producer->is_short))
        back_off(self, &producer->fatal);
    log_debug("replacing a producer %s", producer->fatal.message);
    g_clear_pointer(&self->producer, producer_close);
    sink->replaced++;
}

static void kafka_recall(struct sink *sink)
{
    struct gapless_sink *self = (struct gapless_sink *)sink;

    self->recalled = true;
    waker_wake(self->base.options.waker);
}

static void kafka_close(struct sink *sink)
{
    producer_close(((struct gapless_sink *)sink)->producer);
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
    return &self->base;
}
