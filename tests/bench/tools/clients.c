#include "clients.h"

#include <err.h>
#include <glib.h>
#include <string.h>

enum {
    NUMBER_DIGITS = 9,
    METADATA_TIMEOUT_MS = 30000,
};

PGconn *postgres_connect(const char *url)
{
    PGconn *connection = PQconnectdb(url);

    if (PQstatus(connection) != CONNECTION_OK)
        errx(1, "%s", PQerrorMessage(connection));
    return connection;
}

PGresult *postgres_checked(PGconn *connection, PGresult *result)
{
    if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
        errx(1, "%s", PQerrorMessage(connection));
    return result;
}

rd_kafka_conf_t *client_configure(const char *brokers, const char *const *properties)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    char reason[256];

    if (rd_kafka_conf_set(conf, "bootstrap.servers", brokers, reason, sizeof reason) ||
        rd_kafka_conf_set(conf, "socket.nagle.disable", "true", reason, sizeof reason))
        errx(1, "%s", reason);
    for (; *properties; properties += 2)
        if (rd_kafka_conf_set(conf, properties[0], properties[1], reason, sizeof reason))
            errx(1, "%s", reason);
    return conf;
}

rd_kafka_t *client_open(rd_kafka_type_t type, rd_kafka_conf_t *conf)
{
    char reason[256];
    rd_kafka_t *client = rd_kafka_new(type, conf, reason, sizeof reason);

    if (!client)
        errx(1, "%s", reason);
    return client;
}

static int count_partitions(rd_kafka_t *client, const char *topic)
{
    rd_kafka_topic_t *handle = rd_kafka_topic_new(client, topic, NULL);
    const struct rd_kafka_metadata *metadata;

    if (rd_kafka_metadata(client, 0, handle, &metadata, METADATA_TIMEOUT_MS) || metadata->topics[0].err)
        errx(1, "the broker does not know the topic %s", topic);
    int partitions = metadata->topics[0].partition_cnt;

    rd_kafka_metadata_destroy(metadata);
    rd_kafka_topic_destroy(handle);
    return partitions;
}

rd_kafka_t *consumer_open(const char *brokers, const char *topic, int64_t offset, int *partitions)
{
    /* A full queue stops librdkafka's fetching for a second, so the queue is made large. */
    /* clang-format off */
    static const char *const properties[] = {
        "group.id", "bench",
        "enable.auto.commit", "false",
        "enable.partition.eof", "true",
        "isolation.level", "read_committed",
        "fetch.wait.max.ms", "100",
        "queued.min.messages", "1000000",
        "queued.max.messages.kbytes", "1000000",
        NULL,
    };
    /* clang-format on */
    rd_kafka_t *consumer = client_open(RD_KAFKA_CONSUMER, client_configure(brokers, properties));

    *partitions = count_partitions(consumer, topic);
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new(*partitions);

    for (int partition = 0; partition < *partitions; partition++)
        rd_kafka_topic_partition_list_add(list, topic, partition)->offset = offset;
    if (rd_kafka_assign(consumer, list))
        errx(1, "cannot read the topic %s", topic);
    rd_kafka_topic_partition_list_destroy(list);
    return consumer;
}

int64_t event_number(const rd_kafka_message_t *message)
{
    static const char opening[] = "{\"n\": \"";
    const size_t start = sizeof opening - 1;
    const char *payload = message->payload;

    if (message->len <= start + NUMBER_DIGITS || memcmp(payload, opening, start) != 0 ||
        payload[start + NUMBER_DIGITS] != '"')
        return -1;
    return g_ascii_strtoll(payload + start, NULL, 10);
}

int64_t number_argument(const char *text)
{
    gint64 number;

    if (!g_ascii_string_to_signed(text, 10, 1, INT32_MAX, &number, NULL))
        errx(2, "not a positive number: %s", text);
    return number;
}
