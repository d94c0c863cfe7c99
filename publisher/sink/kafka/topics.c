#include "sink/kafka/topics.h"

#include "base/text.h"
#include "sink/kafka/client.h"

enum {
    THROWAWAY_PARTITIONS = 6,
    BROKERS_DEFAULT = -1,
    THROWAWAY_TIMEOUT_MS = 30000,
    TIMEOUT_MS = 10000,
    SLICE_MS = 100,
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_NewTopic_t, rd_kafka_NewTopic_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_DeleteTopic_t, rd_kafka_DeleteTopic_destroy)

/* One request to the cluster's controller. */
struct errand {
    rd_kafka_t *client;
    rd_kafka_queue_t *queue;
    rd_kafka_AdminOptions_t *options;
    rd_kafka_event_t *answer;
};

static void errand_clear(struct errand *errand)
{
    g_clear_pointer(&errand->answer, rd_kafka_event_destroy);
    g_clear_pointer(&errand->options, rd_kafka_AdminOptions_destroy);
    g_clear_pointer(&errand->queue, rd_kafka_queue_destroy);
    g_clear_pointer(&errand->client, kafka_client_close);
}

typedef struct errand owned_errand;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_errand, errand_clear)

static bool errand_begin(struct errand *errand, const struct settings *settings, int timeout_ms,
                         struct error *err)
{
    char unused[128];

    errand->client =
        kafka_client_open(settings, RD_KAFKA_PRODUCER, kafka_configure(settings, NULL, err), err);
    if (!errand->client)
        return false;
    errand->queue = rd_kafka_queue_new(errand->client);
    errand->options = rd_kafka_AdminOptions_new(errand->client, RD_KAFKA_ADMIN_OP_ANY);
    rd_kafka_AdminOptions_set_request_timeout(errand->options, timeout_ms, unused, sizeof unused);
    rd_kafka_AdminOptions_set_operation_timeout(errand->options, timeout_ms, unused, sizeof unused);
    return true;
}

/* librdkafka gives an answer of its own when the request has timed out. */
static void errand_await(struct errand *errand, const _Atomic bool *is_cancelled)
{
    while (!errand->answer && !(is_cancelled && *is_cancelled))
        errand->answer = rd_kafka_queue_poll(errand->queue, SLICE_MS);
}

/* `words` lasts as long as the errand. */
static rd_kafka_resp_err_t errand_outcome(const struct errand *errand, const char *name, const char **words)
{
    rd_kafka_resp_err_t code =
        errand->answer ? rd_kafka_event_error(errand->answer) : RD_KAFKA_RESP_ERR__INTR;
    size_t count = 0;

    *words = rd_kafka_err2str(code ?: RD_KAFKA_RESP_ERR__BAD_MSG);
    if (code)
        return code;
    const rd_kafka_CreateTopics_result_t *created = rd_kafka_event_CreateTopics_result(errand->answer);
    const rd_kafka_topic_result_t **topics =
        created
            ? rd_kafka_CreateTopics_result_topics(created, &count)
            : rd_kafka_DeleteTopics_result_topics(rd_kafka_event_DeleteTopics_result(errand->answer), &count);

    for (size_t i = 0; i < count; i++) {
        if (!g_str_equal(rd_kafka_topic_result_name(topics[i]), name))
            continue;
        code = rd_kafka_topic_result_error(topics[i]);
        *words = rd_kafka_topic_result_error_string(topics[i]) ?: rd_kafka_err2str(code);
        return code;
    }
    return RD_KAFKA_RESP_ERR__BAD_MSG;
}

static bool is_unanswered(rd_kafka_resp_err_t code)
{
    return code < 0 || code == RD_KAFKA_RESP_ERR_REQUEST_TIMED_OUT;
}

static bool judge_throwaway(struct errand *errand, const char *verb, const char *name,
                            rd_kafka_resp_err_t harmless, struct error *err)
{
    const char *words;

    errand_await(errand, NULL);
    rd_kafka_resp_err_t code = errand_outcome(errand, name, &words);

    if (!code || code == harmless)
        return true;
    error_set(err, is_unanswered(code) ? ERROR_UNAVAILABLE : ERROR_FAILED,
              "Kafka: cannot %s the topic \"%s\": %s", verb, name, rd_kafka_err2str(code));
    if (code == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED)
        error_hint(err, "it needs the ACLs Create, Write and Delete on topics that begin \"outbox-tune-\"");
    return false;
}

bool topics_create(const struct settings *settings, const char *name, struct error *err)
{
    g_auto(owned_errand) errand = {0};
    char unused[128];
    g_autoptr(rd_kafka_NewTopic_t) topic =
        rd_kafka_NewTopic_new(name, THROWAWAY_PARTITIONS, BROKERS_DEFAULT, unused, sizeof unused);

    if (!errand_begin(&errand, settings, THROWAWAY_TIMEOUT_MS, err))
        return false;
    rd_kafka_NewTopic_set_config(topic, "retention.ms", "3600000");
    rd_kafka_CreateTopics(errand.client, &topic, 1, errand.options, errand.queue);
    return judge_throwaway(&errand, "create", name, RD_KAFKA_RESP_ERR_NO_ERROR, err);
}

bool topics_delete(const struct settings *settings, const char *name, struct error *err)
{
    g_auto(owned_errand) errand = {0};
    g_autoptr(rd_kafka_DeleteTopic_t) topic = rd_kafka_DeleteTopic_new(name);

    if (!errand_begin(&errand, settings, THROWAWAY_TIMEOUT_MS, err))
        return false;
    rd_kafka_DeleteTopics(errand.client, &topic, 1, errand.options, errand.queue);
    return judge_throwaway(&errand, "delete", name, RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART, err);
}

static const char *remedy_for(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
        return "give this principal the ACL Create on the topic, or create it yourself";
    case RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR:
        return "set kafka.topic_replicas to no more than the brokers that are up";
    case RD_KAFKA_RESP_ERR_INVALID_PARTITIONS:
    case RD_KAFKA_RESP_ERR_POLICY_VIOLATION:
        return "fit kafka.topic_partitions and kafka.topic_replicas to the cluster's rules, or create the "
               "topic "
               "yourself";
    default:
        return is_unanswered(code) ? "see that the cluster's controller is up"
                                   : "create the topic yourself, or route its events elsewhere";
    }
}

static void refuse(struct creation *creation, const char *words, const char *remedy)
{
    g_autofree char *printable = text_printable(words);

    if (g_str_has_suffix(printable, "."))
        *strrchr(printable, '.') = '\0';
    error_set(&creation->refusal, ERROR_UNAVAILABLE, "topic \"%s\" does not exist, and cannot be created: %s",
              creation->name, printable);
    error_hint(&creation->refusal, "%s", remedy);
}

/* A row may name any topic. Kafka makes its own on first use, and would be harmed by one of our shape. */
static bool is_kafkas_own(const char *name)
{
    return g_str_has_prefix(name, "__");
}

static rd_kafka_NewTopic_t *describe_topic(const struct kafka_settings *kafka, const char *name)
{
    int partitions = g_str_equal(name, kafka->transaction_topic) ? 1 : kafka->topic_partitions;
    char reason[128];
    rd_kafka_NewTopic_t *topic = rd_kafka_NewTopic_new(
        name, partitions ?: BROKERS_DEFAULT, kafka->topic_replicas ?: BROKERS_DEFAULT, reason, sizeof reason);

    g_assert(topic); /* the settings' ranges are within librdkafka's */
    return topic;
}

static void request_creation(const struct settings *settings, struct creation *creations, size_t count,
                             bool only_asks, const _Atomic bool *is_cancelled)
{
    g_auto(owned_errand) errand = {0};
    g_autoptr(GPtrArray) topics = g_ptr_array_new_with_free_func((GDestroyNotify)rd_kafka_NewTopic_destroy);
    struct error err = {0};
    char unused[128];

    for (size_t i = 0; i < count; i++)
        if (!is_kafkas_own(creations[i].name))
            g_ptr_array_add(topics, describe_topic(&settings->kafka, creations[i].name));
    if (topics->len > 0 && errand_begin(&errand, settings, TIMEOUT_MS, &err)) {
        rd_kafka_AdminOptions_set_validate_only(errand.options, only_asks, unused, sizeof unused);
        rd_kafka_CreateTopics(errand.client, (rd_kafka_NewTopic_t **)topics->pdata, topics->len,
                              errand.options, errand.queue);
        errand_await(&errand, is_cancelled);
    }
    for (struct creation *creation = creations; creation < creations + count; creation++) {
        const char *words;
        rd_kafka_resp_err_t code = errand_outcome(&errand, creation->name, &words);

        creation->is_new = !code;
        if (is_kafkas_own(creation->name))
            refuse(creation, "names that begin \"__\" are left to Kafka", "route its events elsewhere");
        else if (!errand.client)
            refuse(creation, err.message, err.hint);
        else if (code == RD_KAFKA_RESP_ERR_INVALID_REPLICATION_FACTOR) /* the broker's words are many */
            refuse(creation, "invalid replication factor", remedy_for(code));
        else if (code && code != RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS)
            refuse(creation, words, remedy_for(code));
    }
}

void topics_create_missing(const struct settings *settings, struct creation *creations, size_t count,
                           const _Atomic bool *is_cancelled)
{
    request_creation(settings, creations, count, false, is_cancelled);
}

bool topics_can_create(const struct settings *settings, const char *name, struct error *err)
{
    struct creation creation = {.name = name};

    request_creation(settings, &creation, 1, true, NULL);
    if (creation.refusal.kind != ERROR_NONE)
        *err = creation.refusal;
    return creation.refusal.kind == ERROR_NONE;
}
