/* Tests the brokers, the topics and what exactly-once needs. */
#include "ops/check/check.h"

#include "relay/topic.h"
#include "sink/kafka/cluster.h"
#include "sink/kafka/topics.h"
#include "sink/kafka/transactions.h"

enum {
    PATIENCE_MS = 6000
};

struct brokers {
    struct settings settings;
    struct cluster *cluster; /* NULL until it is needed */
    struct error failure;
};

static const char *senders(bool is_for_dead_letters)
{
    return is_for_dead_letters ? "dead letters" : "events";
}

/* What there is to say of a topic that can have events, now or once `run` has created it; else NULL. */
static const char *find_topic(const struct brokers *brokers, const char *topic, struct error *err)
{
    if (cluster_topic_is_ready(brokers->cluster, topic, PATIENCE_MS, err))
        return "exists";
    if (brokers->settings.kafka.create_topics && cluster_topic_is_missing(brokers->cluster, topic) &&
        topics_can_create(&brokers->settings, topic, err))
        return "will be created";
    return NULL;
}

static void check_topic(json_t *findings, const struct brokers *brokers, const char *topic,
                        bool is_for_dead_letters)
{
    const char *state;
    struct error err = {0};

    if (!topic_is_legal(topic)) {
        check_add(findings, "topic", CHECK_PROBLEM,
                  is_for_dead_letters ? "change dead_letter_topic" : "give those events a route with a topic",
                  "%s are bound for \"%.250s\", which Kafka does not allow as a name",
                  senders(is_for_dead_letters), topic);
    } else if ((state = find_topic(brokers, topic, &err))) {
        check_add(findings, "topic", CHECK_OK, NULL, "\"%s\" %s", topic, state);
    } else {
        if (is_for_dead_letters)
            error_prefix(&err, "for dead letters");
        check_add_error(findings, "topic", CHECK_PROBLEM, &err);
    }
}

/* Settling an id that nobody has needs the coordinators and rights that a worker does, and sends no event. */
static void check_transactions(json_t *findings, const struct brokers *brokers)
{
    const struct settings *settings = &brokers->settings;
    const char *topic = settings->kafka.transaction_topic;
    g_autofree char *id = transactions_new_id("check");
    g_autofree char *create =
        g_strdup_printf("create the topic \"%s\" with one partition, and let this principal "
                        "read it; or change kafka.transaction_topic",
                        topic);
    struct error err = {0};
    int64_t committed = 0;
    const char *state = find_topic(brokers, topic, &err);

    if (!state)
        check_add(findings, "transactions", CHECK_PROBLEM, settings->kafka.create_topics ? err.hint : create,
                  "%s", err.message);
    else if (!transactions_read_last(settings, id, topic, &committed, &err))
        check_add(
            findings, "transactions", CHECK_PROBLEM,
            "let this principal use the transactional ids and groups that begin \"outbox-\"; a cluster of "
            "under three brokers needs lower replication factors for its transaction and offset logs",
            "%s", err.message);
    else
        check_add(findings, "transactions", CHECK_OK, NULL,
                  "\"%s\" %s, and ids and groups that begin \"outbox-\" can be used", topic, state);
}

static bool reach(struct brokers *brokers)
{
    if (!brokers->cluster && brokers->failure.kind == ERROR_NONE) {
        struct error err;

        brokers->cluster = cluster_open(&brokers->settings, NULL, NULL, &err);
        if (!brokers->cluster || !cluster_await(brokers->cluster, &err))
            brokers->failure = err;
    }
    return brokers->failure.kind == ERROR_NONE;
}

void check_kafka(json_t *findings, const struct settings *settings, struct brokers *brokers, GTree *topics)
{
    GTreeNode *first = g_tree_node_first(topics);

    if (!settings->kafka.brokers) {
        if (first)
            check_add(findings, "brokers", CHECK_PROBLEM,
                      g_tree_node_value(first) ? "set kafka.brokers, or remove dead_letter_topic"
                                               : "set kafka.brokers, or give those events a route with a url",
                      "%s are bound for the topic \"%.250s\", and no brokers are set",
                      senders(g_tree_node_value(first)), (const char *)g_tree_node_key(first));
    } else if (reach(brokers)) {
        check_add(findings, "brokers", CHECK_OK, NULL, "Kafka answers at %s", settings->kafka.brokers);
        for (GTreeNode *node = first; node; node = g_tree_node_next(node))
            check_topic(findings, brokers, g_tree_node_key(node), g_tree_node_value(node));
        if (settings->publisher.delivery == DELIVERY_EXACTLY_ONCE)
            check_transactions(findings, brokers);
    } else {
        check_add_error(findings, "brokers", CHECK_PROBLEM, &brokers->failure);
        check_add(findings, "topic", CHECK_SKIPPED, NULL, "it needs the brokers");
    }
}

struct brokers *check_brokers_new(const struct settings *settings)
{
    struct brokers *brokers = g_new(struct brokers, 1);
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();

    /* On some clusters, asking about a topic would create it. */
    g_strv_builder_addv(builder, (const char **)settings->kafka.properties);
    g_strv_builder_add(builder, "allow.auto.create.topics=false");
    *brokers = (struct brokers){.settings = *settings};
    brokers->settings.kafka.properties = g_strv_builder_end(builder);
    return brokers;
}

void check_brokers_free(struct brokers *brokers)
{
    cluster_close(brokers->cluster);
    g_strfreev(brokers->settings.kafka.properties);
    g_free(brokers);
}
