#include "sink/kafka/producer.h"

#include "base/clock.h"
#include "encode/key.h"
#include "sink/shortage.h"

#include <assert.h>
#include <string.h>
#include <unistd.h>

enum {
    PURGE_EVERY_MS = 2,
    MAX_TOPIC_HANDLES = 10000,
    NEW_HANDLES_A_SECOND = 64,
    LARGE_REQUEST_BYTES = 1046528 - 1024, /* the limit of Azure Event Hubs, less a request's own bytes */
    CLOSED_SOCKETS_TO_GIVE_UP = 3,
    INVALID_DIFFERENT_RECORD = -138, /* what newer versions of librdkafka say of a bad record's neighbours */
};

/* Attempts: only a refusal of an event that was sent alone is the event's own fault. */
static enum verdict judge(const struct producer *producer, const struct delivery *delivery,
                          rd_kafka_resp_err_t code)
{
    struct refusals *refusals = cluster_refusals(producer->options->cluster);

    if ((int)code == INVALID_DIFFERENT_RECORD)
        return VERDICT_SUSPECT;
    switch (code) {
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
    case RD_KAFKA_RESP_ERR_INVALID_MSG:
        return producer->options->single ? VERDICT_REJECTED : VERDICT_SUSPECT;
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
        if (!producer->options->single)
            return VERDICT_SUSPECT;
        return refusals_blame_event(refusals, delivery->destination, delivery->event.id)
                   ? VERDICT_REJECTED
                   : VERDICT_UNAVAILABLE;
    case RD_KAFKA_RESP_ERR_NO_ERROR: /* without an offset, it may never have been written */
    case RD_KAFKA_RESP_ERR__PURGE_QUEUE:
    case RD_KAFKA_RESP_ERR__PURGE_INFLIGHT:
    case RD_KAFKA_RESP_ERR__FATAL:
    case RD_KAFKA_RESP_ERR__STATE:
    case RD_KAFKA_RESP_ERR__FENCED:
    case RD_KAFKA_RESP_ERR_PRODUCER_FENCED:
    case RD_KAFKA_RESP_ERR_INVALID_PRODUCER_EPOCH:
    case RD_KAFKA_RESP_ERR_UNKNOWN_PRODUCER_ID:
    case RD_KAFKA_RESP_ERR_OUT_OF_ORDER_SEQUENCE_NUMBER:
        return VERDICT_RETURNED;
    default:
        return VERDICT_UNAVAILABLE;
    }
}

static bool drops_large_requests(const struct producer *producer)
{
    return producer->closed_sockets >= CLOSED_SOCKETS_TO_GIVE_UP;
}

static char *describe(const struct delivery *delivery, rd_kafka_resp_err_t code, bool is_large)
{
    const char *advice = "";

    if (code == RD_KAFKA_RESP_ERR_INVALID_RECORD && !delivery->event.key)
        advice = " (a compacted topic needs a key)";
    else if (is_large &&
             (code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE))
        advice = " (on a request of 1 MB or more: raise the broker's limit, or keep publisher.max_event_size "
                 "and the property batch.size below it)";
    return g_strdup_printf("topic \"%s\": %s%s", delivery->destination, rd_kafka_err2str(code), advice);
}

static void fail(struct producer *producer, struct delivery *delivery, rd_kafka_resp_err_t code)
{
    bool is_large = g_hash_table_remove(producer->large, delivery);

    delivery->verdict = judge(producer, delivery, code);
    assert(delivery->verdict != VERDICT_REJECTED || producer->options->single);
    if (delivery->verdict != VERDICT_RETURNED) {
        delivery->reason = describe(delivery, code, is_large);
    } else if (producer->is_short) {
        delivery->verdict = VERDICT_UNAVAILABLE;
        delivery->reason = error_text(&producer->fatal);
    } else if (is_large && drops_large_requests(producer)) {
        delivery->verdict = VERDICT_UNAVAILABLE;
        delivery->reason = describe(delivery, RD_KAFKA_RESP_ERR__TRANSPORT, is_large);
    }
    if (delivery->verdict == VERDICT_UNAVAILABLE)
        cluster_look_again(producer->options->cluster);
    producer->failed = true;
    g_ptr_array_add(producer->reported, delivery);
}

void producer_return(struct producer *producer, struct delivery *delivery)
{
    fail(producer, delivery, RD_KAFKA_RESP_ERR__PURGE_QUEUE);
}

/* No loss: a delivery counts only once the broker has given it an offset. */
static void take_report(rd_kafka_t *client G_GNUC_UNUSED, const rd_kafka_message_t *report, void *context)
{
    struct producer *producer = context;
    struct delivery *delivery = report->_private;

    g_queue_unlink(&producer->in_flight, &delivery->link);
    if (report->err || report->offset < 0) {
        fail(producer, delivery, report->err);
        return;
    }
    if (g_hash_table_remove(producer->large, delivery))
        producer->closed_sockets = 0;
    refusals_note_accepted(cluster_refusals(producer->options->cluster), delivery->destination);
    delivery->verdict = VERDICT_DELIVERED;
    delivery->partition = report->partition;
    delivery->offset = report->offset;
    g_ptr_array_add(producer->reported, delivery);
}

/* The cluster's watcher reports what keeps a client from connecting. But it has its connection, and so misses
 * a shortage of our own. */
static void take_error(rd_kafka_t *client G_GNUC_UNUSED, int code, const char *reason, void *context)
{
    struct producer *producer = context;

    if (code == RD_KAFKA_RESP_ERR__FATAL) {
        producer->failed = true;
        error_set(&producer->fatal, ERROR_UNAVAILABLE, "Kafka: %s", reason);
    } else if (shortage_is_in(reason, &producer->fatal) || shortage_of_descriptors(&producer->fatal)) {
        producer->failed = producer->is_short = true;
    }
}

/* On a thread of librdkafka's. */
static int close_socket(int fd, void *context)
{
    ((struct producer *)context)->closed_sockets++;
    return close(fd);
}

static bool has_large_batches(const rd_kafka_conf_t *conf)
{
    char bytes[24] = "";

    rd_kafka_conf_get(conf, "batch.size", bytes, &(size_t){sizeof bytes});
    return g_ascii_strtoll(bytes, NULL, 10) > LARGE_REQUEST_BYTES;
}

static void wake_on_reports(rd_kafka_t *client, const struct waker *waker)
{
    static const uint64_t one = 1;
    g_autoptr(rd_kafka_queue_t) reports = rd_kafka_queue_get_main(client);

    rd_kafka_queue_io_event_enable(reports, waker->fd, &one, sizeof one);
}

struct producer *producer_open(const struct kafka_sink_options *options, const struct property *fixed,
                               struct waker *waker, struct error *err)
{
    rd_kafka_conf_t *conf = kafka_configure(options->settings, fixed, err);
    struct producer *producer = g_new0(struct producer, 1);

    producer->generation = cluster_generation(options->cluster);
    if (conf) {
        rd_kafka_conf_set_opaque(conf, producer);
        rd_kafka_conf_set_dr_msg_cb(conf, take_report);
        rd_kafka_conf_set_error_cb(conf, take_error);
        rd_kafka_conf_set_closesocket_cb(conf, close_socket);
        producer->has_large_batches = !options->single && has_large_batches(conf);
    }
    producer->client = kafka_client_open(options->settings, RD_KAFKA_PRODUCER, conf, err);
    if (!producer->client) {
        g_free(producer);
        return NULL;
    }
    producer->options = options;
    producer->topics =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)rd_kafka_topic_destroy);
    producer->large = g_hash_table_new(NULL, NULL);
    producer->reported = g_ptr_array_new();
    producer->key = g_string_new(NULL);
    if (waker)
        wake_on_reports(producer->client, waker);
    return producer;
}

bool producer_is_outdated(const struct producer *producer)
{
    return producer->generation != cluster_generation(producer->options->cluster);
}

void producer_close(struct producer *producer)
{
    if (!producer)
        return;
    producer_wind_up(producer, 0);
    g_string_free(producer->key, TRUE);
    g_ptr_array_unref(producer->reported);
    g_hash_table_destroy(producer->topics);
    g_hash_table_destroy(producer->large);
    g_free(producer);
}

/* Cost: for a new handle librdkafka asks about the topic at once, in a request of its own. Topics that it
 * knows only by name it asks about together, within a second. So a flood of new topics gets no handles: NULL.
 */
static rd_kafka_topic_t *topic_handle(struct producer *producer, const char *name)
{
    rd_kafka_topic_t *handle = g_hash_table_lookup(producer->topics, name);

    if (handle)
        return handle;
    if (producer->second != clock_ms() / 1000) {
        producer->second = clock_ms() / 1000;
        producer->new_handles = 0;
    }
    if (producer->new_handles++ >= NEW_HANDLES_A_SECOND)
        return NULL;
    if (g_hash_table_size(producer->topics) >= MAX_TOPIC_HANDLES)
        g_hash_table_remove_all(producer->topics);
    handle = rd_kafka_topic_new(producer->client, name, NULL);
    if (handle)
        g_hash_table_insert(producer->topics, g_strdup(name), handle);
    return handle;
}

static void note_size(struct producer *producer, struct delivery *delivery, size_t bytes)
{
    if (bytes <= LARGE_REQUEST_BYTES && !producer->has_large_batches)
        return;
    if (g_hash_table_size(producer->large) == 0)
        producer->closed_sockets = 0;
    g_hash_table_add(producer->large, delivery);
}

void producer_send(struct producer *producer, struct delivery *delivery)
{
    const void *handle = topic_handle(producer, delivery->destination);
    const void *topic = handle ? handle : delivery->destination;
    rd_kafka_vtype_t topic_kind = handle ? RD_KAFKA_VTYPE_RKT : RD_KAFKA_VTYPE_TOPIC;
    const struct encoded *encoded = delivery->encoded;
    size_t key_size;
    const char *key = key_decode(encoded->key_format, delivery->event.key, producer->key, &key_size);
    rd_kafka_headers_t *headers = rd_kafka_headers_new(encoded->header_count);
    size_t bytes = key_size + encoded->value_size;

    for (guint i = 0; i < encoded->header_count; i++) {
        const struct message_header *header = &encoded->headers[i];

        rd_kafka_header_add(headers, header->name, -1, header->value, (ssize_t)header->value_size);
        bytes += strlen(header->name) + header->value_size;
    }
    note_size(producer, delivery, bytes);
    rd_kafka_resp_err_t code =
        rd_kafka_producev(producer->client, topic_kind, topic, RD_KAFKA_V_KEY(key, key_size),
                          RD_KAFKA_V_VALUE((void *)encoded->value, encoded->value_size),
                          RD_KAFKA_V_HEADERS(headers), RD_KAFKA_V_OPAQUE(delivery), RD_KAFKA_V_END);
    if (code) {
        rd_kafka_headers_destroy(headers);
        fail(producer, delivery, code);
        return;
    }
    delivery->link = (GList){.data = delivery};
    g_queue_push_tail_link(&producer->in_flight, &delivery->link);
}

void producer_poll(struct producer *producer, int timeout_ms)
{
    rd_kafka_poll(producer->client, timeout_ms);

    /* librdkafka would send the request again for ever, and say nothing. */
    producer->failed |= g_hash_table_size(producer->large) > 0 && drops_large_requests(producer);
}

/* Every delivery that was sent is reported exactly once. */
void producer_wind_up(struct producer *producer, int patience_ms)
{
    if (!producer->client)
        return;

    /* Again and again, as a request that comes back for a retry must not leave once more. Purging what is in
     * flight at once would report written events as failed, and so repeat them. */
    for (int64_t deadline_ms = clock_ms() + patience_ms; producer->in_flight.length > 0;) {
        bool late = clock_ms() >= deadline_ms;

        rd_kafka_purge(producer->client, RD_KAFKA_PURGE_F_QUEUE | (late ? RD_KAFKA_PURGE_F_INFLIGHT : 0));
        producer_poll(producer, PURGE_EVERY_MS);
        if (late)
            break;
    }
    g_hash_table_remove_all(producer->topics);
    g_clear_pointer(&producer->client, kafka_client_close);
    for (GList *link; (link = g_queue_pop_head_link(&producer->in_flight));)
        producer_return(producer, link->data);
    assert(g_hash_table_size(producer->large) == 0);
}

void producer_blame_topic(struct delivery *delivery, const char *why)
{
    delivery->verdict = VERDICT_UNAVAILABLE;
    g_free(delivery->reason);
    delivery->reason = g_strdup_printf("topic \"%s\": %s", delivery->destination, why);
}

void producer_abandon(struct producer *producer, const char *why)
{
    guint first = producer->reported->len;

    producer_wind_up(producer, 0);
    for (guint i = first; i < producer->reported->len; i++) {
        struct delivery *delivery = producer->reported->pdata[i];

        if (delivery->verdict != VERDICT_UNAVAILABLE)
            producer_blame_topic(delivery, why);
    }
}
