/* Creates and deletes a throwaway topic. */
#include "sink/kafka/kafka.h"

#include "sink/kafka/client.h"

enum {
    PARTITIONS = 6,
    DEFAULT_REPLICATION = -1,
    TIMEOUT_MS = 30000,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_AdminOptions_t, rd_kafka_AdminOptions_destroy)

typedef void request_sender(rd_kafka_t *client, const char *name, const rd_kafka_AdminOptions_t *options,
                            rd_kafka_queue_t *queue);

static void send_creation(rd_kafka_t *client, const char *name, const rd_kafka_AdminOptions_t *options,
                          rd_kafka_queue_t *queue)
{
    char reason[128];
    rd_kafka_NewTopic_t *topic =
        rd_kafka_NewTopic_new(name, PARTITIONS, DEFAULT_REPLICATION, reason, sizeof reason);

    rd_kafka_NewTopic_set_config(topic, "retention.ms", "3600000");
    rd_kafka_CreateTopics(client, &topic, 1, options, queue);
    rd_kafka_NewTopic_destroy(topic);
}

static void send_deletion(rd_kafka_t *client, const char *name, const rd_kafka_AdminOptions_t *options,
                          rd_kafka_queue_t *queue)
{
    rd_kafka_DeleteTopic_t *topic = rd_kafka_DeleteTopic_new(name);

    rd_kafka_DeleteTopics(client, &topic, 1, options, queue);
    rd_kafka_DeleteTopic_destroy(topic);
}

static rd_kafka_resp_err_t outcome_of(rd_kafka_event_t *answer)
{
    const rd_kafka_CreateTopics_result_t *created = rd_kafka_event_CreateTopics_result(answer);
    size_t count = 0;

    if (rd_kafka_event_error(answer))
        return rd_kafka_event_error(answer);
    const rd_kafka_topic_result_t **topics =
        created ? rd_kafka_CreateTopics_result_topics(created, &count)
                : rd_kafka_DeleteTopics_result_topics(rd_kafka_event_DeleteTopics_result(answer), &count);

    return count == 1 ? rd_kafka_topic_result_error(topics[0]) : RD_KAFKA_RESP_ERR__BAD_MSG;
}

static bool administer(const struct settings *settings, request_sender *send, const char *verb,
                       const char *name, struct error *err)
{
    g_autoptr(rd_kafka_t) client =
        kafka_client_open(settings, RD_KAFKA_PRODUCER, kafka_configure(settings, NULL, err), err);
    char reason[128];

    if (!client)
        return false;
    g_autoptr(rd_kafka_queue_t) queue = rd_kafka_queue_new(client);
    g_autoptr(rd_kafka_AdminOptions_t) options = rd_kafka_AdminOptions_new(client, RD_KAFKA_ADMIN_OP_ANY);

    rd_kafka_AdminOptions_set_request_timeout(options, TIMEOUT_MS, reason, sizeof reason);
    send(client, name, options, queue);
    g_autoptr(rd_kafka_event_t) answer = rd_kafka_queue_poll(queue, 2 * TIMEOUT_MS);
    rd_kafka_resp_err_t code = answer ? outcome_of(answer) : RD_KAFKA_RESP_ERR__TIMED_OUT;
    bool unanswered = code < 0 || code == RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT;

    if (!code || (send == send_deletion && code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART))
        return true;
    error_set(err, unanswered ? ERROR_UNAVAILABLE : ERROR_FAILED, "Kafka: cannot %s the topic \"%s\": %s",
              verb, name, rd_kafka_err2str(code));
    if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
        error_hint(err, "it needs the ACLs Create, Write and Delete on topics that begin \"outbox-tune-\"");
    return false;
}

bool topics_create(const struct settings *settings, const char *name, struct error *err)
{
    return administer(settings, send_creation, "create", name, err);
}

bool topics_delete(const struct settings *settings, const char *name, struct error *err)
{
    return administer(settings, send_deletion, "delete", name, err);
}
