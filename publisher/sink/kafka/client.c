#include "sink/kafka/client.h"

#include "sink/shortage.h"

#include <string.h>

enum {
    SCRAM_FIXED_VERSION = 0x02060100,
    ENVELOPE_ROOM = 65536,
};

static const char *const defaults[] = {
    "client.id",
    "outbox",
    "partitioner",
    "murmur2_random", /* the Java client's */
    "socket.nagle.disable",
    "true",
    "socket.keepalive.enable",
    "true",
    "linger.ms",
    "0",
    "batch.size",
    "262144",
    "queue.buffering.max.messages",
    "10000000", /* publisher.max_in_flight is the bound */
    "retry.backoff.ms",
    "10",
    "reconnect.backoff.max.ms",
    "2000",
    "topic.metadata.propagation.max.ms",
    "2000",
    "log.connection.close",
    "false",
    NULL,
};

static void log_entry(const rd_kafka_t *client, int level, const char *facility, const char *message)
{
    (void)client;
    (void)level;
    log_debug("librdkafka %s: %s", facility, message);
}

static bool set(rd_kafka_conf_t *conf, const char *name, const char *value, struct error *err)
{
    char reason[256];

    /* `reason` would quote the value, which may be a secret. */
    switch (rd_kafka_conf_set(conf, name, value, reason, sizeof reason)) {
    case RD_KAFKA_CONF_OK:
        return true;
    case RD_KAFKA_CONF_UNKNOWN:
        error_set(err, ERROR_USAGE, "librdkafka %s has no property \"%s\"", rd_kafka_version_str(), name);
        break;
    default:
        error_set(err, ERROR_USAGE, "librdkafka %s refuses the value of \"%s\"", rd_kafka_version_str(),
                  name);
    }
    return error_hint(err, "librdkafka's CONFIGURATION.md lists the properties and their values");
}

static bool set_pairs(rd_kafka_conf_t *conf, const char *const *pairs, struct error *err)
{
    for (; pairs && *pairs; pairs += 2)
        if (!set(conf, pairs[0], pairs[1], err))
            return false;
    return true;
}

static bool set_users(rd_kafka_conf_t *conf, const struct settings *settings, struct error *err)
{
    /* An event's size is checked before it is fetched; this leaves room for base64 and an envelope. */
    char max_bytes[24];

    g_snprintf(max_bytes, sizeof max_bytes, "%" G_GINT64_FORMAT,
               MIN(settings->publisher.max_event_bytes / 3 * 4 + ENVELOPE_ROOM, 1000000000));
    if (!set(conf, "message.max.bytes", max_bytes, err) ||
        !set(conf, "bootstrap.servers", settings->kafka.brokers, err))
        return false;
    for (char **property = settings->kafka.properties; *property; property++) {
        g_auto(GStrv) parts = g_strsplit(*property, "=", 2);

        if (!set(conf, parts[0], parts[1], err))
            return false;
    }
    return true;
}

rd_kafka_conf_t *kafka_configure(const struct settings *settings, const char *const *fixed, struct error *err)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();

    rd_kafka_conf_set_log_cb(conf, log_entry);
    if (!set_pairs(conf, defaults, err) || !set_users(conf, settings, err) || !set_pairs(conf, fixed, err)) {
        rd_kafka_conf_destroy(conf);
        return NULL;
    }
    return conf;
}

rd_kafka_t *kafka_client_open(rd_kafka_type_t type, rd_kafka_conf_t *conf, struct error *err)
{
    char reason[512];

    if (!conf)
        return NULL;

    /* A client that is made without its descriptors stays slow, or deaf, for life. */
    bool is_short = shortage_of_descriptors(err);
    rd_kafka_t *client = is_short ? NULL : rd_kafka_new(type, conf, reason, sizeof reason);

    if (client)
        return client;
    rd_kafka_conf_destroy(conf);
    if (!is_short && !shortage_is_in(reason, err)) {
        error_set(err, ERROR_USAGE, "cannot create a Kafka client: %s", reason);
        error_hint(err, "check kafka.properties and the files that they name");
    }
    return NULL;
}

/* Kafka 4 answers an old librdkafka's SCRAM as it does a wrong password, and librdkafka does not show a
 * broker's version. So neither cause can be ruled out. */
void kafka_explain_refused_login(const char *complaint, struct error *err)
{
    if (rd_kafka_version() < SCRAM_FIXED_VERSION && strstr(complaint, "invalid credentials") &&
        strstr(complaint, "SCRAM"))
        error_hint(
            err,
            "check sasl.username and sasl.password; if they are right, the cause is that librdkafka %s "
            "cannot log in to Kafka 4 with SCRAM: use librdkafka 2.6.1 or later, as in Debian 13, or "
            "another mechanism",
            rd_kafka_version_str());
}

bool kafka_succeeded(rd_kafka_error_t *error, const char *what, struct error *err)
{
    if (!error)
        return true;
    error_set(err, ERROR_UNAVAILABLE, "cannot %s: %s", what, rd_kafka_error_string(error));
    rd_kafka_error_destroy(error);
    return false;
}
