/* Reads the progress of a consumer group. */
#include "sink/kafka/kafka.h"

#include "sink/kafka/client.h"

enum {
    TIMEOUT_MS = 4000
};

/* The admin API would do without a client for each group, but it crashes such a client when the group's
 * coordinator has moved (librdkafka issue 5040). */
bool group_read_offset(const struct settings *settings, const char *group, const char *topic,
                       int32_t partition, int64_t *offset, struct error *err)
{
    const struct property fixed[] = {
        {"group.id", group}, {"isolation.level", "read_committed"}, {"enable.auto.commit", "false"}, {0}};
    rd_kafka_t *client =
        kafka_client_open(settings, RD_KAFKA_CONSUMER, kafka_configure(settings, fixed, err), err);

    if (!client)
        return false;
    rd_kafka_topic_partition_list_t *offsets = rd_kafka_topic_partition_list_new(1);

    rd_kafka_topic_partition_list_add(offsets, topic, partition);
    rd_kafka_resp_err_t code = rd_kafka_committed(client, offsets, TIMEOUT_MS);
    if (!code)
        code = offsets->elems[0].err;
    *offset = offsets->elems[0].offset;
    rd_kafka_topic_partition_list_destroy(offsets);
    kafka_client_close(client);
    return !code || error_set(err, ERROR_UNAVAILABLE, "cannot read the offset of group \"%s\": %s", group,
                              rd_kafka_err2str(code));
}
