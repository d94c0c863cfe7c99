#include "sink/kafka/client.h"

#include "sink/kafka/renewer.h"
#include "sink/shortage.h"

enum {
    ENVELOPE_ROOM = 65536
};

static const struct property defaults[] = {
    {"client.id", "outbox"},
    {"partitioner", "murmur2_random"}, /* the Java client's */
    {"socket.nagle.disable", "true"},
    {"socket.keepalive.enable", "true"},
    {"linger.ms", "0"},
    {"batch.size", "262144"},
    {"queue.buffering.max.messages", "10000000"}, /* publisher.max_in_flight is the bound */
    {"retry.backoff.ms", "10"},
    {"reconnect.backoff.max.ms", "2000"},
    {"topic.metadata.propagation.max.ms", "2000"},
    {"log.connection.close", "false"},
    {0},
};

static void log_entry(const rd_kafka_t *client G_GNUC_UNUSED, int level G_GNUC_UNUSED, const char *facility,
                      const char *message)
{
    log_debug("librdkafka %s: %s", facility, message);
}

static bool set_all(rd_kafka_conf_t *conf, const struct property *properties, struct error *err)
{
    for (; properties && properties->name; properties++)
        if (!kafka_set_property(conf, properties->name, properties->value, err))
            return false;
    return true;
}

static bool set_users(rd_kafka_conf_t *conf, const struct settings *settings, struct error *err)
{
    /* An event's size is checked before it is fetched; this leaves room for base64 and an envelope. */
    g_autofree char *max_bytes = g_strdup_printf(
        "%" G_GINT64_FORMAT, MIN(settings->publisher.max_event_bytes / 3 * 4 + ENVELOPE_ROOM, 1000000000));

    if (!kafka_set_property(conf, "message.max.bytes", max_bytes, err) ||
        !kafka_set_property(conf, "bootstrap.servers", settings->kafka.brokers, err))
        return false;
    for (char **property = settings->kafka.properties; *property; property++) {
        g_auto(GStrv) parts = g_strsplit(*property, "=", 2);

        if (!kafka_set_property(conf, parts[0], parts[1], err))
            return false;
    }

    /* A broker that creates a topic when it is asked about it would do so first, and with its own defaults.
     */
    return !settings->kafka.create_topics ||
           kafka_set_property(conf, "allow.auto.create.topics", "false", err);
}

rd_kafka_conf_t *kafka_configure(const struct settings *settings, const struct property *fixed,
                                 struct error *err)
{
    g_autoptr(rd_kafka_conf_t) conf = rd_kafka_conf_new();

    rd_kafka_conf_set_log_cb(conf, log_entry);
    if (!set_all(conf, defaults, err) || !set_users(conf, settings, err) || !set_all(conf, fixed, err))
        return NULL;
    return g_steal_pointer(&conf);
}

rd_kafka_t *kafka_client_open(const struct settings *settings, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                              struct error *err)
{
    char reason[512];

    if (!conf)
        return NULL;

    /* A client that is made without its descriptors stays slow, or deaf, for life. */
    bool is_short = shortage_of_descriptors(err);
    rd_kafka_t *client = is_short ? NULL : rd_kafka_new(type, conf, reason, sizeof reason);

    if (client) {
        renewer_add(&settings->kafka, client);
        return client;
    }
    rd_kafka_conf_destroy(conf);
    if (!is_short && !shortage_is_in(reason, err)) {
        error_set(err, ERROR_USAGE, "cannot create a Kafka client: %s", reason);
        error_hint(err, "check kafka.properties and the files that they name");
    }
    return NULL;
}

/* None of our consumers joins a group, so none has one to leave. */
void kafka_client_close(rd_kafka_t *client)
{
    renewer_remove(client);
    rd_kafka_destroy_flags(client, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

bool kafka_succeeded(rd_kafka_error_t *error, const char *what, struct error *err)
{
    if (!error)
        return true;
    error_set(err, ERROR_UNAVAILABLE, "cannot %s: %s", what, rd_kafka_error_string(error));
    rd_kafka_error_destroy(error);
    return false;
}
