#include "config/properties.h"

#include "base/spelling.h"

#include <string.h>

/* clang-format off */
const struct reserved_property reserved_properties[] = {
    {.names = "acks, request.required.acks", .allowed = "all, -1",
     .reason = "an event that not every in-sync replica holds can be lost after its row is marked"},
    {.names = "enable.idempotence", .allowed = "true",
     .reason = "without idempotence, a retried request can repeat and reorder events"},
    {.names = "enable.gapless.guarantee",
     .reason = "the publisher sets it for each producer, so that no event passes a refused one"},
    {.names = "message.timeout.ms, delivery.timeout.ms",
     .reason = "an event that timed out in the client could be passed by later ones of its stream"},
    {.names = "retries, message.send.max.retries",
     .reason = "an event that the client gave up could be passed by later ones; see retry.max_attempts"},
    {.names = "queuing.strategy", .allowed = "fifo",
     .reason = "any other strategy reorders events"},
    {.names = "partitioner", .refused = "random",
     .reason = "it spreads one key's events over partitions, where they have no order"},
    {.names = "delivery.report.only.error", .allowed = "false",
     .reason = "a row is marked only on the report of its delivery"},
    {.names = "transactional.id",
     .reason = "each producer needs an id that is never used again; see publisher.delivery"},
    {.names = "group.id, isolation.level, enable.auto.commit",
     .reason = "the publisher sets it where it reads, to learn what was committed"},
    {.names = "bootstrap.servers, metadata.broker.list",
     .reason = "the brokers are given by kafka.brokers"},
    {.names = "test.mock.num.brokers",
     .reason = "events would be marked as delivered without leaving the process"},
    {.names = NULL},
};
/* clang-format on */

static bool is_listed(const char *list, const char *word)
{
    g_auto(GStrv) words = g_strsplit(list, ", ", -1);
    g_autofree char *lower = g_strstrip(g_ascii_strdown(word, -1));

    return g_strv_contains((const char *const *)words, lower);
}

static const struct reserved_property *find_reserved(const char *name)
{
    /* librdkafka takes a topic's properties with this prefix too. */
    if (g_str_has_prefix(name, "topic."))
        name += strlen("topic.");
    for (const struct reserved_property *reserved = reserved_properties; reserved->names; reserved++)
        if (is_listed(reserved->names, name))
            return reserved;
    return NULL;
}

bool properties_refuses(const char *name, const char *value)
{
    const struct reserved_property *reserved = find_reserved(name);

    if (!reserved || !value || !*value)
        return false;
    if (reserved->refused)
        return is_listed(reserved->refused, value);
    return !reserved->allowed || !is_listed(reserved->allowed, value);
}

static void replace(char ***properties, const char *name, const char *value)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    g_autofree char *prefix = g_strconcat(name, "=", NULL);
    g_autofree char *entry = g_strconcat(prefix, value, NULL);

    for (char **property = *properties; *property; property++)
        if (!g_str_has_prefix(*property, prefix))
            g_strv_builder_add(kept, *property);
    if (value)
        g_strv_builder_add(kept, entry);
    g_strfreev(*properties);
    *properties = g_strv_builder_end(kept);
}

bool properties_set(struct config *config, const char *name, const char *value, const char *origin,
                    struct error *err)
{
    const struct reserved_property *reserved = find_reserved(name);

    if (!*name || spelling_quotable(name) != name) {
        error_set(err, ERROR_USAGE, "%s: a Kafka property has no valid name", origin);
        return error_hint(err, "write it as \"name=value\", such as \"compression.type=lz4\"");
    }
    if (value && !*value)
        value = NULL;
    if (properties_refuses(name, value)) {
        error_set(err, ERROR_USAGE, "%s: the Kafka property \"%s\" is refused: %s", origin, name,
                  reserved->reason);
        return error_hint(err, "remove it");
    }
    replace(&config->settings.kafka.properties, name, reserved && !reserved->refused ? NULL : value);
    loading_note(config, g_intern_string(name), origin);
    return true;
}

/* Of the last property whose name begins so; or NULL. */
static const char *value_of(const struct config *config, const char *prefix)
{
    const char *value = NULL;

    for (char **property = config->settings.kafka.properties; *property; property++)
        if (g_str_has_prefix(*property, prefix))
            value = strchr(*property, '=') + 1;
    return value;
}

/* As after a Java client's file, which leaves that to a class. */
static void lack_token(struct config *config)
{
    struct gap gap = {.use = USES_KAFKA};

    error_set(&gap.error, ERROR_USAGE,
              "the login to Kafka needs a token, as with IAM or OAuth, and nothing gives one");
    error_hint(&gap.error, "set kafka.token_command or kafka.token_file; docs/managed.md has examples");
    g_array_append_val(config->gaps, gap);
}

static bool settle_token(struct config *config, struct error *err)
{
    const struct kafka_settings *kafka = &config->settings.kafka;
    const char *origin = g_hash_table_lookup(
        config->origins, kafka->token_file ? (const void *)&kafka->token_file : &kafka->token_command);
    const char *protocol = value_of(config, "security.protocol=");
    const char *mechanism = value_of(config, "sasl.mechanism");
    bool has_other_source = is_listed("oidc", value_of(config, "sasl.oauthbearer.method=") ?: "") ||
                            value_of(config, "enable.sasl.oauthbearer.unsecure.jwt=");

    if (!origin && !has_other_source && g_strcmp0(mechanism, "OAUTHBEARER") == 0)
        lack_token(config);
    if (!origin)
        return true;
    if (kafka->token_command && kafka->token_file) {
        error_set(err, ERROR_USAGE, "%s: both kafka.token_command and kafka.token_file are set", origin);
        return error_hint(err, "keep one");
    }
    if ((protocol && g_ascii_strncasecmp(protocol, "sasl_", strlen("sasl_")) != 0) ||
        (mechanism && strcmp(mechanism, "OAUTHBEARER") != 0) || has_other_source) {
        error_set(err, ERROR_USAGE,
                  "%s: the token would not be used, as the Kafka properties name another login", origin);
        return error_hint(err, "it needs security.protocol=SASL_SSL and sasl.mechanism=OAUTHBEARER, which it "
                               "sets by itself, and no sasl.oauthbearer.method");
    }
    return (protocol || properties_set(config, "security.protocol", "SASL_SSL", origin, err)) &&
           (mechanism || properties_set(config, "sasl.mechanism", "OAUTHBEARER", origin, err));
}

bool properties_settle(struct config *config, struct error *err)
{
    for (char **property = config->settings.kafka.properties; *property; property++)
        if (g_regex_match_simple("^(ssl|https)\\.(ca|certificate|crl|key|keystore)\\.location=", *property,
                                 G_REGEX_RAW, 0))
            watched_add(config, strchr(*property, '=') + 1);
    return settle_token(config, err);
}
