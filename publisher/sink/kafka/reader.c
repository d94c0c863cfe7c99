#include "sink/kafka/reader.h"

#include "base/clock.h"
#include "relay/route.h"
#include "relay/topic.h"
#include "sink/kafka/client.h"

#include <string.h>

enum {
    REQUEST_TIMEOUT_MS = 5000,
    STALL_TIMEOUT_MS = 10000,
    POLL_MS = 100,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_topic_t, rd_kafka_topic_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_message_t, rd_kafka_message_destroy)

struct reader {
    rd_kafka_t *client;
    char cause[512]; /* the client's last complaint, which says more than a request's timeout */
};

static void note_cause(rd_kafka_t *client G_GNUC_UNUSED, int code, const char *reason, void *opaque)
{
    struct reader *reader = opaque;

    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN)
        g_strlcpy(reader->cause, reason, sizeof reader->cause);
}

struct reader *reader_open(const struct settings *settings, struct error *err)
{
    static const struct property fixed[] = {
        {"isolation.level", "read_committed"}, {"enable.partition.eof", "true"},
        {"allow.auto.create.topics", "false"}, {"auto.commit.enable", "false"},
        {"enable.auto.offset.store", "false"}, {"auto.offset.reset", "error"},
        {"fetch.wait.max.ms", "10"},           {"queued.max.messages.kbytes", "65536"},
        {"queued.min.messages", "10000000"},   {0},
    };

    if (!settings->kafka.brokers) {
        error_set(err, ERROR_USAGE, "kafka.brokers is not set");
        return NULL;
    }
    rd_kafka_conf_t *conf = kafka_configure(settings, fixed, err);
    if (!conf)
        return NULL;
    struct reader *reader = g_new0(struct reader, 1);
    rd_kafka_conf_set_opaque(conf, reader);
    rd_kafka_conf_set_error_cb(conf, note_cause);
    reader->client = kafka_client_open(settings, RD_KAFKA_CONSUMER, conf, err);
    if (!reader->client)
        g_clear_pointer(&reader, g_free);
    return reader;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    kafka_client_close(reader->client);
    g_free(reader);
}

static bool fail(struct reader *reader, const char *topic, rd_kafka_resp_err_t code, struct error *err)
{
    bool unanswered = code == RD_KAFKA_RESP_ERR__TRANSPORT || code == RD_KAFKA_RESP_ERR__TIMED_OUT;

    rd_kafka_poll(reader->client, 0);
    error_set(err, unanswered ? ERROR_UNAVAILABLE : ERROR_FAILED, "cannot read topic \"%s\": %s", topic,
              unanswered && *reader->cause ? reader->cause : rd_kafka_err2str(code));
    return error_hint(
        err, unanswered ? "`outbox check` tests the connection to Kafka"
                        : "reading needs the Read and Describe permissions, which publishing does not");
}

static void take_configuration(const rd_kafka_ConfigResource_t *resource, struct topic_facts *facts)
{
    size_t count;
    const rd_kafka_ConfigEntry_t **entries = rd_kafka_ConfigResource_configs(resource, &count);
    bool limited_in_size = false;

    for (size_t i = 0; i < count; i++) {
        const char *name = rd_kafka_ConfigEntry_name(entries[i]);
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        int64_t number = value ? g_ascii_strtoll(value, NULL, 10) : 0;

        if (strcmp(name, "cleanup.policy") == 0 && value) {
            facts->described = true;
            facts->compacted = strstr(value, "compact") != NULL;
        } else if (strcmp(name, "retention.ms") == 0) {
            facts->kept_ms = MAX(number, 0);
        } else if (strcmp(name, "retention.bytes") == 0) {
            limited_in_size = number >= 0;
        } else if (strcmp(name, "delete.retention.ms") == 0) {
            facts->tombstone_kept_ms = number;
        }
    }
    if (limited_in_size)
        facts->kept_ms = 0;
}

static void describe_configuration(struct reader *reader, const char *topic, struct topic_facts *facts)
{
    g_autoptr(rd_kafka_queue_t) queue = rd_kafka_queue_new(reader->client);
    rd_kafka_ConfigResource_t *request = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, topic);
    size_t count = 0;

    rd_kafka_DescribeConfigs(reader->client, &request, 1, NULL, queue);
    rd_kafka_ConfigResource_destroy(request);
    g_autoptr(rd_kafka_event_t) answer = rd_kafka_queue_poll(queue, REQUEST_TIMEOUT_MS);
    if (!answer || rd_kafka_event_error(answer))
        return;
    const rd_kafka_ConfigResource_t **resources =
        rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(answer), &count);
    if (count == 1 && !rd_kafka_ConfigResource_error(resources[0]))
        take_configuration(resources[0], facts);
}

bool reader_describe(struct reader *reader, const char *topic, struct topic_facts *facts, struct error *err)
{
    const struct rd_kafka_metadata *metadata = NULL;

    *facts = (struct topic_facts){0};
    if (!topic_is_legal(topic))
        return true;
    g_autoptr(rd_kafka_topic_t) handle = rd_kafka_topic_new(reader->client, topic, NULL);
    rd_kafka_resp_err_t code =
        handle ? rd_kafka_metadata(reader->client, 0, handle, &metadata, REQUEST_TIMEOUT_MS)
               : rd_kafka_last_error();
    if (!metadata)
        return fail(reader, topic, code, err);
    code = metadata->topic_cnt == 1 ? metadata->topics[0].err : RD_KAFKA_RESP_ERR__BAD_MSG;
    facts->partitions = code ? 0 : metadata->topics[0].partition_cnt;
    rd_kafka_metadata_destroy(metadata);
    if (code)
        return code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART || fail(reader, topic, code, err);
    describe_configuration(reader, topic, facts);
    return true;
}

static bool take(const struct scan *scan, const rd_kafka_message_t *message)
{
    /* Ours have `id`; the others are what other relays write. */
    static const char *const id_headers[] = {"id", "ce_id", "MessageId"};
    struct record record = {.partition = message->partition,
                            .offset = message->offset,
                            .timestamp_ms = rd_kafka_message_timestamp(message, NULL),
                            .key = message->key,
                            .key_size = message->key_len,
                            .value = message->payload,
                            .value_size = message->len};
    rd_kafka_headers_t *headers;

    if (rd_kafka_message_headers(message, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR) {
        for (size_t i = 0; i < G_N_ELEMENTS(id_headers) && !record.id; i++) {
            const void *value;
            size_t size;

            if (rd_kafka_header_get_last(headers, id_headers[i], &value, &size) == RD_KAFKA_RESP_ERR_NO_ERROR)
                record.id = value;
        }
    }
    return scan->take(&record, scan->context);
}

static bool consume(struct reader *reader, rd_kafka_topic_t *topic, struct scan *scan, int64_t from,
                    struct error *err)
{
    int64_t heard_ms = clock_ms();
    int64_t reached = -1;

    while (reached < 0 || reached < MIN(scan->until, scan->end)) {
        g_autoptr(rd_kafka_message_t) message = rd_kafka_consume(topic, scan->partition, POLL_MS);
        int64_t low;

        if (!message && clock_ms() - heard_ms < STALL_TIMEOUT_MS)
            continue;
        if (!message && reached < 0)
            return fail(reader, scan->topic, RD_KAFKA_RESP_ERR__TIMED_OUT, err);
        if (!message) {
            error_set(err, ERROR_FAILED,
                      "cannot read topic \"%s\" past offset %" G_GINT64_FORMAT " of partition %d",
                      scan->topic, reached, scan->partition);
            return error_hint(err,
                              "a producer's transaction is open there, or the broker has gone; try again");
        }
        if (message->err && message->err != RD_KAFKA_RESP_ERR__PARTITION_EOF)
            return fail(reader, scan->topic, message->err, err);
        /* Only a fetch tells the true end; a query stops at the first open transaction. */
        if (reached < 0)
            rd_kafka_get_watermark_offsets(reader->client, scan->topic, scan->partition, &low, &scan->end);
        heard_ms = clock_ms();
        reached = message->offset + !message->err;
        if (!message->err && message->offset >= from && message->offset < scan->until && !take(scan, message))
            break;
    }
    return true;
}

static rd_kafka_resp_err_t find_time(struct reader *reader, const struct scan *scan, int64_t *offset)
{
    g_autoptr(rd_kafka_topic_partition_list_t) list = rd_kafka_topic_partition_list_new(1);
    rd_kafka_topic_partition_t *entry = rd_kafka_topic_partition_list_add(list, scan->topic, scan->partition);

    entry->offset = scan->since_ms;
    rd_kafka_resp_err_t code = rd_kafka_offsets_for_times(reader->client, list, REQUEST_TIMEOUT_MS);
    *offset = entry->offset >= 0 ? entry->offset : scan->end;
    return code ? code : entry->err;
}

bool reader_scan(struct reader *reader, struct scan *scan, struct error *err)
{
    g_autoptr(rd_kafka_topic_t) topic = rd_kafka_topic_new(reader->client, scan->topic, NULL);
    int64_t from = scan->from;
    rd_kafka_resp_err_t code = rd_kafka_query_watermark_offsets(reader->client, scan->topic, scan->partition,
                                                                &scan->first, &scan->end, REQUEST_TIMEOUT_MS);

    if (!code && scan->since_ms > 0)
        code = find_time(reader, scan, &from);
    if (!code && rd_kafka_consume_start(topic, scan->partition, CLAMP(from, scan->first, scan->end)) != 0)
        code = rd_kafka_last_error();
    if (code)
        return fail(reader, scan->topic, code, err);
    bool done = consume(reader, topic, scan, from, err);
    rd_kafka_consume_stop(topic, scan->partition);
    return done;
}
