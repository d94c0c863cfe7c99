/* The exactly-once sink. A thread of its own runs one transaction while the worker prepares the next.
 * A delivery comes back only once its transaction's fate is certain. */
#include "sink/kafka/modes.h"

#include "base/clock.h"
#include "sink/kafka/producer.h"
#include "sink/kafka/transactions.h"
#include "sink/shortage.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

enum {
    TOPIC_WAIT_MS = 1000,
    SLICE_MS = 500,
    POLL_MS = 50,
    OPEN_MS = 10000,
    WIND_UP_MS = 200,
    FIRST_PATIENCE_MS = 5000,
    MAX_PATIENCE_MS = 600000,
};

static const char doing[] = "using Kafka's transactions";

struct transaction {
    GPtrArray *deliveries;
    int64_t number;
    bool abandoned;
};

enum state {
    STATE_OPENING,
    STATE_OPEN,
    STATE_RETIRING, /* its failure is not yet collected; until then a new id could overtake it */
};

struct transactional_sink {
    struct kafka_sink base;
    char *deployment;
    _Atomic bool closing;
    _Atomic bool recalled;

    /* The worker's. */
    GThread *thread;
    struct transaction building;
    char *name;

    /* The thread's. */
    struct producer *producer;
    struct trouble trouble;
    int64_t patience_ms; /* for a transaction; it doubles, so that a slow broker still gets through */
    int64_t deadline_ms; /* of the transaction, or of opening an id */

    GMutex lock; /* guards the rest; only the thread writes `id` */
    GCond woken;
    bool is_woken;
    enum state state;
    char *id;
    int64_t last_number;
    bool promised; /* the worker is preparing a transaction, so the id must stay */
    struct transaction queued;
    GPtrArray *finished;
    struct error cause;
};

/* Not a waker, since a sink may be opened when no descriptor is to be had. */
static void wake(struct transactional_sink *self)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);

    self->is_woken = true;
    g_cond_signal(&self->woken);
}

static void sleep_for(struct transactional_sink *self, int duration_ms)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&self->lock);
    int64_t until_us = g_get_monotonic_time() + duration_ms * G_TIME_SPAN_MILLISECOND;

    while (!self->is_woken && g_cond_wait_until(&self->woken, &self->lock, until_us))
        continue;
    self->is_woken = false;
}

static void report_trouble(struct transactional_sink *self, const struct error *err)
{
    g_mutex_lock(&self->lock);
    self->cause = *err;
    g_mutex_unlock(&self->lock);
    if (!self->closing)
        sleep_for(self, trouble_report(&self->trouble, doing, err));
}

/* A call that ran out of its slice goes on where it was when it is made again. */
static bool must_resume(const struct transactional_sink *self, rd_kafka_error_t *error)
{
    if (!error || !rd_kafka_error_is_retriable(error) || self->closing || self->recalled ||
        clock_ms() >= self->deadline_ms)
        return false;
    rd_kafka_error_destroy(error);
    return true;
}

/* It is asked for as a destination is, so that it is created as one would be. */
static bool has_transaction_topic(struct transactional_sink *self, struct error *err)
{
    const struct kafka_sink_options *options = &self->base.options;
    const char *topic = options->settings->kafka.transaction_topic;
    enum readiness readiness = READINESS_READY;

    if (!cluster_topic_is_ready(options->cluster, topic, TOPIC_WAIT_MS, err))
        while ((readiness = cluster_ask(options->cluster, topic, err)) == READINESS_UNKNOWN && !self->closing)
            sleep_for(self, POLL_MS);
    return readiness == READINESS_READY;
}

static bool open_producer(struct transactional_sink *self, const char *id, struct error *err)
{
    /* librdkafka soon stops asking for a group's coordinator that is away, and waits without a limit until
     * some connection changes its state. Closing idle ones sees to that. */
    g_autofree char *idle_ms = g_strdup_printf("%" G_GINT64_FORMAT, 2 * self->patience_ms);
    const struct property fixed[] = {{"transactional.id", id},
                                     {"connections.max.idle.ms", idle_ms},
                                     {self->base.options.single ? "batch.num.messages" : NULL, "1"},
                                     {0}};
    rd_kafka_error_t *error;

    if (!has_transaction_topic(self, err) ||
        !(self->producer = producer_open(&self->base.options, fixed, NULL, err)))
        return false;
    self->recalled = false;
    self->deadline_ms = clock_ms() + OPEN_MS;
    do
        error = rd_kafka_init_transactions(self->producer->client, SLICE_MS);
    while (must_resume(self, error));
    if (kafka_succeeded(error, "start a transactional producer", err))
        return true;
    g_clear_pointer(&self->producer, producer_close);
    return false;
}

/* The id is shown only once the broker knows it: starting it later would undo another instance's fence. */
static void open_id(struct transactional_sink *self)
{
    g_autofree char *id = transactions_new_id(self->deployment);
    struct error err;

    if (!open_producer(self, id, &err)) {
        report_trouble(self, &err);
        return;
    }
    g_mutex_lock(&self->lock);
    g_free(self->id);
    self->id = g_steal_pointer(&id);
    self->last_number = 0;
    self->state = STATE_OPEN;
    self->cause.kind = ERROR_NONE;
    g_mutex_unlock(&self->lock);
    waker_wake(self->base.options.waker);
}

static bool send_number(struct transactional_sink *self, int64_t number, struct error *err)
{
    rd_kafka_consumer_group_metadata_t *group = rd_kafka_consumer_group_metadata_new(self->id);
    g_autoptr(rd_kafka_topic_partition_list_t) offsets = rd_kafka_topic_partition_list_new(1);
    rd_kafka_error_t *error;

    rd_kafka_topic_partition_list_add(offsets, self->base.options.settings->kafka.transaction_topic, 0)
        ->offset = number;
    do
        error = rd_kafka_send_offsets_to_transaction(self->producer->client, offsets, group, 10 * SLICE_MS);
    while (must_resume(self, error));
    rd_kafka_consumer_group_metadata_destroy(group);
    return kafka_succeeded(error, "number a transaction", err);
}

static bool commit(struct transactional_sink *self, struct error *err)
{
    rd_kafka_error_t *error;

    do
        error = rd_kafka_commit_transaction(self->producer->client, SLICE_MS);
    while (must_resume(self, error));
    return kafka_succeeded(error, "commit a transaction", err);
}

/* Placement: a transaction is not committed if a topic's partitions changed while it was on its way. */
static bool placement_holds(const struct transactional_sink *self, const struct transaction *transaction)
{
    struct cluster *cluster = self->base.options.cluster;
    g_autoptr(GHashTable) asked = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) unknown = g_ptr_array_new();
    struct error unused;

    /* All are asked about before any is waited for, so that one request answers for all. */
    for (guint i = 0; i < transaction->deliveries->len; i++) {
        char *topic = (char *)((const struct delivery *)transaction->deliveries->pdata[i])->destination;

        if (g_hash_table_add(asked, topic) && cluster_ask(cluster, topic, &unused) == READINESS_UNKNOWN)
            g_ptr_array_add(unknown, topic);
    }
    for (guint i = 0; i < unknown->len; i++)
        cluster_topic_is_ready(cluster, unknown->pdata[i], TOPIC_WAIT_MS, &unused);
    return !producer_is_outdated(self->producer);
}

/* The topics of deliveries that take too long are blamed, or they would hold up all others. */
static bool await_reports(struct transactional_sink *self)
{
    struct producer *producer = self->producer;

    while (producer->in_flight.length > 0 && !producer->failed && !self->closing && !self->recalled &&
           !producer_is_outdated(producer)) {
        if (clock_ms() >= self->deadline_ms) {
            producer_abandon(producer, "the broker has not acknowledged its events for seconds");
            return false;
        }
        producer_poll(producer, POLL_MS);
    }
    return !producer->failed && producer->in_flight.length == 0;
}

/* `err` is left alone if the deliveries' own verdicts say what went wrong, or the producer is only outdated.
 */
static bool attempt(struct transactional_sink *self, const struct transaction *transaction, struct error *err)
{
    struct producer *producer = self->producer;

    if (producer_is_outdated(producer) ||
        !kafka_succeeded(rd_kafka_begin_transaction(producer->client), "begin a transaction", err))
        return false;
    for (guint i = 0; i < transaction->deliveries->len; i++)
        producer_send(producer, transaction->deliveries->pdata[i]);
    return !producer->failed && send_number(self, transaction->number, err) && await_reports(self) &&
           placement_holds(self, transaction) && commit(self, err);
}

/* A topic that may not be written fails the transaction, and no report says so. A call that is out of turn
 * returns the transaction's error, and does nothing else. */
static bool was_forbidden(const struct producer *producer)
{
    rd_kafka_error_t *error = producer->client ? rd_kafka_begin_transaction(producer->client) : NULL;
    bool forbidden = rd_kafka_error_code(error) == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED &&
                     strstr(rd_kafka_error_string(error), "add partition");

    rd_kafka_error_destroy(error);
    return forbidden;
}

/* Among several topics the forbidden one is not known, until each has been tried alone. */
static void blame_forbidden(const struct transaction *transaction)
{
    struct delivery **deliveries = (struct delivery **)transaction->deliveries->pdata;
    bool alone = true;

    for (guint i = 0; i < transaction->deliveries->len; i++)
        alone &= g_str_equal(deliveries[i]->destination, deliveries[0]->destination);
    for (guint i = 0; i < transaction->deliveries->len; i++) {
        deliveries[i]->verdict = VERDICT_SUSPECT;
        if (alone)
            producer_blame_topic(deliveries[i],
                                 rd_kafka_err2str(RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED));
    }
}

/* Returns whether any delivery had a fault to show. */
static bool take_back(const struct transaction *transaction)
{
    bool explained = false;

    for (guint i = 0; i < transaction->deliveries->len; i++) {
        struct delivery *delivery = transaction->deliveries->pdata[i];

        if (delivery->verdict == VERDICT_NONE || delivery->verdict == VERDICT_DELIVERED)
            delivery->verdict = VERDICT_RETURNED;
        explained |= delivery->verdict != VERDICT_RETURNED;
    }
    return explained;
}

static void hand_over(struct transactional_sink *self, struct transaction *transaction)
{
    g_mutex_lock(&self->lock);
    g_ptr_array_extend_and_steal(self->finished, g_steal_pointer(&transaction->deliveries));
    g_mutex_unlock(&self->lock);
    waker_wake(self->base.options.waker);
}

/* Exactly once: a failed transaction's events are sent again only after its id is fenced, and the broker has
 * said that it was not committed. */
static void retire(struct transactional_sink *self, struct transaction *transaction,
                   const struct error *failure)
{
    bool forbidden = was_forbidden(self->producer);
    int64_t committed = 0;
    struct error err;

    g_mutex_lock(&self->lock);
    self->state = STATE_RETIRING;
    g_mutex_unlock(&self->lock);
    producer_wind_up(self->producer, self->closing ? 0 : WIND_UP_MS);
    g_clear_pointer(&self->producer, producer_close);
    if (forbidden)
        blame_forbidden(transaction);
    while (!transaction->abandoned && !self->closing &&
           !transactions_settle(self->base.options.settings, self->base.options.cluster, self->id,
                                self->base.options.settings->kafka.transaction_topic, &committed, &err))
        report_trouble(self, &err);
    bool explained = committed < transaction->number && take_back(transaction);

    if (!self->closing)
        hand_over(self, transaction);
    if (!explained && failure->kind != ERROR_NONE)
        report_trouble(self, failure);
}

static void run_transaction(struct transactional_sink *self, struct transaction *transaction)
{
    int64_t began_ms = clock_ms();
    struct error failure = {0};

    self->deadline_ms = began_ms + self->patience_ms;
    bool committed = !transaction->abandoned && attempt(self, transaction, &failure);

    if (clock_ms() >= self->deadline_ms)
        self->patience_ms = MIN(2 * self->patience_ms, MAX_PATIENCE_MS);
    else if (committed && clock_ms() - began_ms < FIRST_PATIENCE_MS)
        self->patience_ms = FIRST_PATIENCE_MS;
    if (committed) {
        assert(self->producer->reported->len == transaction->deliveries->len);
        g_ptr_array_set_size(self->producer->reported, 0);
        trouble_clear(&self->trouble, doing);
        hand_over(self, transaction);
    } else {
        retire(self, transaction, &failure);
    }
    g_clear_pointer(&transaction->deliveries, g_ptr_array_unref);
}

static const char *thread_name(const struct transactional_sink *self)
{
    return self->base.options.single ? "txn-single" : "txn";
}

static void *run(void *argument)
{
    struct transactional_sink *self = argument;

    log_set_context(thread_name(self));
    while (!self->closing) {
        g_mutex_lock(&self->lock);
        struct transaction next = self->queued;

        self->queued.deliveries = NULL;
        if (self->state == STATE_RETIRING && !next.deliveries && !self->promised && self->finished->len == 0)
            self->state = STATE_OPENING;
        enum state state = self->state;
        g_mutex_unlock(&self->lock);

        if (next.deliveries && state == STATE_OPEN) {
            waker_wake(self->base.options.waker);
            run_transaction(self, &next);
        } else if (next.deliveries) {
            take_back(&next);
            hand_over(self, &next);
        } else if (state == STATE_OPENING) {
            open_id(self);
        } else {
            self->recalled = false;
            if (self->producer)
                producer_poll(self->producer, 0);
            sleep_for(self, 10 * SLICE_MS);
        }
    }
    producer_close(self->producer);
    return NULL;
}

static bool transactional_accepts(struct sink *sink, struct error *err)
{
    struct transactional_sink *self = (struct transactional_sink *)sink;

    if (!self->thread && !(self->thread = g_thread_try_new(thread_name(self), run, self, NULL)))
        return !shortage_is(EAGAIN, err);
    g_mutex_lock(&self->lock);
    bool accepts = self->state == STATE_OPEN && !self->queued.deliveries;

    if (self->state != STATE_OPEN && self->cause.kind != ERROR_NONE)
        *err = self->cause;
    self->promised = accepts;
    g_mutex_unlock(&self->lock);
    return accepts;
}

static const char *transactional_begin(struct sink *sink)
{
    struct transactional_sink *self = (struct transactional_sink *)sink;

    g_mutex_lock(&self->lock);
    self->building = (struct transaction){.deliveries = g_ptr_array_new(), .number = ++self->last_number};
    g_free(self->name);
    self->name = transactions_name(self->id, self->base.options.settings->kafka.transaction_topic,
                                   self->building.number);
    g_mutex_unlock(&self->lock);
    return self->name;
}

static void transactional_send(struct sink *sink, struct delivery *delivery)
{
    g_ptr_array_add(((struct transactional_sink *)sink)->building.deliveries, delivery);
}

static void transactional_commit(struct sink *sink, bool is_stored)
{
    struct transactional_sink *self = (struct transactional_sink *)sink;

    self->building.abandoned = !is_stored;
    g_mutex_lock(&self->lock);
    assert(!self->queued.deliveries);
    self->queued = self->building;
    self->promised = false;
    g_mutex_unlock(&self->lock);
    wake(self);
}

static void transactional_collect(struct sink *sink, GPtrArray *finished)
{
    struct transactional_sink *self = (struct transactional_sink *)sink;

    g_mutex_lock(&self->lock);
    g_ptr_array_extend(finished, self->finished, NULL, NULL);
    g_ptr_array_set_size(self->finished, 0);
    self->promised = false;
    bool is_retiring = self->state == STATE_RETIRING;
    g_mutex_unlock(&self->lock);

    if (is_retiring)
        wake(self);
}

static void transactional_recall(struct sink *sink)
{
    struct transactional_sink *self = (struct transactional_sink *)sink;

    self->recalled = true;
    wake(self);
}

static void transactional_close(struct sink *sink)
{
    struct transactional_sink *self = (struct transactional_sink *)sink;

    self->closing = true;
    wake(self);
    if (self->thread)
        g_thread_join(self->thread);
    g_clear_pointer(&self->queued.deliveries, g_ptr_array_unref);
    g_ptr_array_unref(self->finished);
    g_hash_table_destroy(self->base.settled);
    g_mutex_clear(&self->lock);
    g_cond_clear(&self->woken);
    g_free(self->name);
    g_free(self->id);
    g_free(self->deployment);
    g_free(self);
}

struct kafka_sink *exactly_once_open(const char *deployment)
{
    struct transactional_sink *self = g_new0(struct transactional_sink, 1);

    self->base.sink = (struct sink){.accepts = transactional_accepts,
                                    .send = transactional_send,
                                    .collect = transactional_collect,
                                    .recall = transactional_recall,
                                    .begin = transactional_begin,
                                    .commit = transactional_commit,
                                    .close = transactional_close};
    self->deployment = g_strdup(deployment);
    self->patience_ms = FIRST_PATIENCE_MS;
    self->finished = g_ptr_array_new();
    g_cond_init(&self->woken);
    g_mutex_init(&self->lock);
    return &self->base;
}
