#include "config/option.h"

#include "encode/signature.h"
#include "relay/topic.h"
#include "sink/http/http.h"

#include <string.h>

#define SETTING(member) offsetof(struct settings, member)
#define ROUTE(member) offsetof(struct route, member)
#define TOPIC_FORM \
    "a topic: letters, digits, \".\", \"_\", \"-\", {event_type}, {header.NAME}, {outbox} and {schema}"
#define URL_FORM "an http:// or https:// URL"

static const char *const deliveries[] = {"at-least-once", "exactly-once", NULL};
static const char *const failure_modes[] = {"hold", "continue", NULL};
static const char *const formats[] = {"plain",       "cloudevents", "cloudevents-structured",
                                      "masstransit", "debezium",    "avro",
                                      "protobuf",    "json-schema", NULL};
static const char *const key_formats[] = {"text", "bytes", NULL};
static const char *const log_levels[] = {"debug", "info", "warning", "error", NULL};
static const char *const log_formats[] = {"text", "json", NULL};

static bool is_http_url(const char *text)
{
    g_autoptr(GUri) uri = g_uri_parse(text, G_URI_FLAGS_ENCODED, NULL);

    return uri && g_strv_contains((const char *[]){"http", "https", NULL}, g_uri_get_scheme(uri)) &&
           g_uri_get_host(uri) && *g_uri_get_host(uri) && !strchr(text, ' ');
}

/* Paths are added to it. */
static bool is_base_url(const char *text)
{
    return is_http_url(text) && !strpbrk(text, "?#");
}

static bool is_token(const char *text)
{
    return g_regex_match_simple("^[!-~]+\\z", text, G_REGEX_RAW, 0);
}

static bool is_subject(const char *text)
{
    return g_regex_match_simple("^(\\{topic\\}|[^{}[:cntrl:]])+\\z", text, G_REGEX_RAW, 0);
}

/* A user and password before a host would be printed with every connection error. */
static bool is_broker_list(const char *text)
{
    return !strpbrk(text, "@;\"'") && text[strspn(text, ", ")] != '\0';
}

/* As RFC 7628 has them. */
static bool is_extension(const char *text)
{
    return g_regex_match_simple("^(?!auth=)[A-Za-z]+=[ -~]+$", text, 0, 0);
}

static bool is_media_type(const char *text)
{
    return g_regex_match_simple("^[-+.\\w]+/[-+.\\w]+( *;[ -~]*)?$", text, G_REGEX_RAW, 0);
}

static bool is_tracing_header(const char *text)
{
    return g_regex_match_simple(TRACING_HEADER_FORM, text, 0, 0);
}

/* clang-format off */
const struct option options[] = {
    {.path = "database.url", .offset = SETTING(database.url), .use = USES_DATABASE, .secret = true,
     .form = "a libpq URL or connection string",
     .help = "The database that holds the outbox table. Required."},
    {.path = "database.password_command", .type = OPTION_COMMAND, .offset = SETTING(database.password_command),
     .use = USES_DATABASE, .secret = true,
     .help = "A command that prints the password. It is run for each new connection, without a shell."},
    {.path = "database.table", .offset = SETTING(database.table), .fallback = "outbox_messages",
     .help = "The outbox table, as \"table\" or \"schema.table\"."},
    {.path = "database.schemas", .offset = SETTING(database.schemas), .form = "a shell glob",
     .help = "Makes an outbox of database.table in each schema that matches, such as \"tenant_*\"."},
    {.path = "database.copy_from", .type = OPTION_LIST, .offset = SETTING(database.copy_from),
     .help = "A table that cannot be polled, such as Debezium's. A trigger copies what is inserted there into "
             "database.table. The group columns then describes that table, with Debezium's names by default."},

    {.path = "columns.id", .type = OPTION_LIST, .offset = SETTING(database.columns.id_items),
     .help = "The column that identifies an event, on a table of your own, or a list of columns that do so "
             "together. Required with any other of these."},
    {.path = "columns.event_type", .offset = SETTING(database.columns.event_type),
     .help = "The column that routes match. Without one, the topic stands in, or else the table's name."},
    {.path = "columns.topic", .offset = SETTING(database.columns.topic),
     .help = "The column that names the event's topic."},
    {.path = "columns.topic_prefix", .offset = SETTING(database.columns.topic_prefix),
     .help = "Text to put before the value of columns.topic."},
    {.path = "columns.key", .offset = SETTING(database.columns.key),
     .help = "The column that is the message's key, and orders its stream. Without one, events have no "
             "order."},
    {.path = "columns.key_format", .type = OPTION_CHOICE, .offset = SETTING(database.columns.key_format),
     .fallback = "text", .choices = key_formats,
     .help = "With \"bytes\", a bytea key is sent byte for byte. With \"text\", one that is not text is sent in hex."},
    {.path = "columns.payload", .offset = SETTING(database.columns.payload),
     .help = "The column that is the message's value. Required with columns.id."},
    {.path = "columns.headers", .offset = SETTING(database.columns.headers),
     .help = "A column that holds the headers as JSON, or two text arrays as \"names, values\"."},
    {.path = "columns.header_columns", .type = OPTION_LIST,
     .offset = SETTING(database.columns.header_columns),
     .help = "Columns to send as headers, each as \"column\" or \"column:header\"."},
    {.path = "columns.created_at", .offset = SETTING(database.columns.created_at),
     .help = "The column with the time of creation. Without one, migrate adds it."},
    {.path = "columns.deliver_at", .offset = SETTING(database.columns.deliver_at),
     .help = "The column with the time before which an event is not sent. Without one, migrate adds it."},
    {.path = "columns.processed_at", .offset = SETTING(database.columns.processed_at),
     .help = "The column with the time of publishing. Without columns.status, it is the done-marker."},
    {.path = "columns.status", .offset = SETTING(database.columns.status),
     .help = "The done-marker: a boolean, or a column with the values below."},
    {.path = "columns.pending", .type = OPTION_LIST,
     .offset = SETTING(database.columns.values[EVENT_PENDING]),
     .help = "The values of columns.status in an unsent row. The first of each list is the one written."},
    {.path = "columns.processed", .type = OPTION_LIST,
     .offset = SETTING(database.columns.values[EVENT_PROCESSED]),
     .help = "Its values in a sent row."},
    {.path = "columns.failed", .type = OPTION_LIST, .offset = SETTING(database.columns.values[EVENT_FAILED]),
     .help = "Its values in a failed row. Without any, such a row keeps the pending value."},
    {.path = "columns.cancelled", .type = OPTION_LIST,
     .offset = SETTING(database.columns.values[EVENT_CANCELLED]),
     .help = "Its values in a cancelled row. Without any, such a row gets the processed value."},
    {.path = "columns.retry_count", .offset = SETTING(database.columns.retry_count),
     .help = "The column that counts failed attempts. Without one, migrate adds it."},
    {.path = "columns.error_message", .offset = SETTING(database.columns.error_message),
     .help = "The column for the last error. Without one, migrate adds it."},
    {.path = "columns.locked_by", .offset = SETTING(database.columns.locked_by),
     .help = "The column that names who leases a row. Without one, migrate adds it."},
    {.path = "columns.locked_until", .offset = SETTING(database.columns.locked_until),
     .help = "The column with the end of that lease. Without one, migrate adds it."},

    {.path = "kafka.brokers", .offset = SETTING(kafka.brokers), .use = USES_KAFKA, .secret = true,
     .accepts = is_broker_list, .form = "host:port, with commas between several",
     .help = "The brokers to ask first. Required unless a route has a url."},
    {.path = "kafka.properties", .type = OPTION_PROPERTIES, .offset = SETTING(kafka.properties),
     .use = USES_KAFKA, .secret = true, .form = "an array of \"name=value\" strings",
     .help = "Properties for librdkafka, such as TLS, SASL and compression."},
    {.path = "kafka.properties_file", .offset = SETTING(kafka.properties_file), .use = USES_KAFKA,
     .help = "A client's properties file, in librdkafka's form or Java's. What is set here overrides it."},
    {.path = "kafka.token_command", .type = OPTION_COMMAND, .offset = SETTING(kafka.token_command),
     .use = USES_KAFKA, .secret = true,
     .help = "A command that prints a token for SASL OAUTHBEARER. It is run again before the token expires."},
    {.path = "kafka.token_file", .offset = SETTING(kafka.token_file), .use = USES_KAFKA,
     .help = "A file with such a token, which something else renews. It is read every second."},
    {.path = "kafka.token_extensions", .type = OPTION_LIST, .offset = SETTING(kafka.token_extensions),
     .use = USES_KAFKA, .accepts = is_extension, .form = "a list of \"name=value\", with names of letters",
     .help = "SASL extensions to send with the token."},
    {.path = "kafka.default_topic", .offset = SETTING(kafka.default_topic), .fallback = "{event_type}",
     .accepts = topic_pattern_is_legal, .form = TOPIC_FORM,
     .help = "The topic of an event for which neither its route nor its row names one."},
    {.path = "kafka.default_format", .type = OPTION_CHOICE, .offset = SETTING(kafka.default_format),
     .fallback = "plain", .choices = formats,
     .help = "The format of an event whose route names none."},
    {.path = "kafka.transaction_topic", .offset = SETTING(kafka.transaction_topic),
     .fallback = "outbox-transactions", .accepts = topic_is_legal,
     .form = "a topic: letters, digits, \".\", \"_\" and \"-\"",
     .help = "For exactly-once: the topic on which transactions record their numbers as offsets."},
    {.path = "kafka.create_topics", .type = OPTION_SWITCH, .offset = SETTING(kafka.create_topics),
     .fallback = "false",
     .help = "With true, a missing topic is created, also one for dead letters or transactions."},
    {.path = "kafka.topic_partitions", .type = OPTION_NUMBER, .offset = SETTING(kafka.topic_partitions),
     .min = "1", .max = "10000", .fallback_note = "the broker's",
     .help = "The partitions of a topic that is created. The transaction topic gets one."},
    {.path = "kafka.topic_replicas", .type = OPTION_NUMBER, .offset = SETTING(kafka.topic_replicas),
     .min = "1", .max = "100", .fallback_note = "the broker's",
     .help = "The replication factor of a topic that is created."},

    {.path = "registry.url", .offset = SETTING(registry.url), .use = USES_HTTP, .secret = true,
     .accepts = is_base_url, .form = URL_FORM ", without a query",
     .help = "A schema registry with Confluent's API. Required for the formats avro, protobuf and json-schema."},
    {.path = "registry.user", .offset = SETTING(registry.user), .use = USES_HTTP, .secret = true,
     .help = "The user or API key, for basic authentication."},
    {.path = "registry.password", .offset = SETTING(registry.password), .use = USES_HTTP, .secret = true,
     .help = "That user's password."},
    {.path = "registry.bearer", .offset = SETTING(registry.bearer), .use = USES_HTTP, .secret = true,
     .accepts = is_token, .form = "one word of printable ASCII",
     .help = "A bearer token, instead of a user."},
    {.path = "registry.ca_file", .offset = SETTING(registry.ca_file), .use = USES_HTTP,
     .fallback_note = "the system's authorities",
     .help = "A PEM file with the authorities that may sign the registry's certificate."},
    {.path = "registry.certificate_file", .offset = SETTING(registry.certificate_file), .use = USES_HTTP,
     .help = "A PEM file with a client certificate."},
    {.path = "registry.key_file", .offset = SETTING(registry.key_file), .use = USES_HTTP,
     .fallback_note = "certificate_file",
     .help = "A PEM file with that certificate's key."},
    {.path = "registry.key_password", .offset = SETTING(registry.key_password), .use = USES_HTTP, .secret = true,
     .help = "The key's password, if it has one."},

    {.path = "publisher.enabled", .type = OPTION_SWITCH, .offset = SETTING(publisher.enabled),
     .fallback = "true",
     .help = "With false, the instance publishes and purges nothing, and keeps serving its health."},
    {.path = "publisher.workers", .type = OPTION_NUMBER, .offset = SETTING(publisher.workers),
     .fallback = "2", .min = "1", .max = "64",
     .help = "Parallel workers in this instance. Each database gets so many, each with a connection."},
    {.path = "publisher.batch_size", .type = OPTION_NUMBER, .offset = SETTING(publisher.batch_size),
     .fallback = "1000", .min = "1", .max = "100000",
     .help = "The most rows in one lease."},
    {.path = "publisher.poll_interval", .type = OPTION_DURATION, .offset = SETTING(publisher.poll_interval_ms),
     .fallback = "50ms", .min = "1ms", .max = "10m",
     .help = "The longest sleep when idle. It is never slept while work waits."},
    {.path = "publisher.lease", .type = OPTION_DURATION, .offset = SETTING(publisher.lease_ms),
     .fallback = "15s", .min = "1s", .max = "10m",
     .help = "How long a silent instance keeps its work."},
    {.path = "publisher.distributed", .type = OPTION_SWITCH, .offset = SETTING(publisher.distributed),
     .fallback = "true",
     .help = "With false, one instance works and any others stand by."},
    {.path = "publisher.stamp_rows", .type = OPTION_SWITCH, .offset = SETTING(publisher.stamp_rows),
     .fallback = "true",
     .help = "With false, a batch's lease is kept beside the table, so each row is written once. An append-only table never stamps, nor do routes with continue or a schema."},
    {.path = "publisher.delivery", .type = OPTION_CHOICE, .offset = SETTING(publisher.delivery),
     .fallback = "at-least-once", .choices = deliveries,
     .help = "Whether to publish in Kafka transactions. Give every instance the same value."},
    {.path = "publisher.max_event_size", .type = OPTION_SIZE, .offset = SETTING(publisher.max_event_bytes),
     .fallback = "1MB", .min = "1B", .max = "512MB",
     .help = "A larger event fails without being fetched."},
    {.path = "publisher.max_in_flight", .type = OPTION_SIZE, .offset = SETTING(publisher.max_in_flight_bytes),
     .fallback = "16MB", .min = "1kB", .max = "16GB",
     .help = "The most payload bytes that are read and not yet acknowledged, of all outboxes together."},
    {.path = "publisher.name", .offset = SETTING(publisher.name), .max = "64",
     .fallback_note = "host name and process id",
     .help = "The instance's name in the status and in locked_by."},

    {.path = "retry.max_attempts", .type = OPTION_NUMBER, .offset = SETTING(retry.max_attempts),
     .fallback = "3", .min = "1", .max = "1000000",
     .help = "Attempts before an event is failed. Waiting for a server or a topic costs none."},
    {.path = "retry.backoff", .type = OPTION_DURATION, .offset = SETTING(retry.backoff_ms),
     .fallback = "5s", .min = "1ms", .max = "1d",
     .help = "The wait after the first failed attempt. It doubles with each further one, with jitter."},
    {.path = "retry.max_backoff", .type = OPTION_DURATION, .offset = SETTING(retry.max_backoff_ms),
     .fallback = "5m", .min = "1ms", .max = "1d",
     .help = "The longest wait between attempts."},
    {.path = "retry.on_failure", .type = OPTION_CHOICE, .offset = SETTING(retry.on_failure),
     .fallback = "hold", .choices = failure_modes,
     .help = "Whether a failed event holds back the rest of its stream, or lets it pass."},
    {.path = "retry.dead_letter_topic", .offset = SETTING(retry.dead_letter_topic),
     .accepts = topic_pattern_is_legal, .form = TOPIC_FORM,
     .help = "Where an event goes after its last attempt. It then counts as processed, and its stream goes on."},

    {.path = "retention.processed", .type = OPTION_DURATION, .offset = SETTING(retention.processed_ms),
     .fallback = "7d", .fallback_note = "\"forever\" on a mapped table", .min = "0s", .max = "forever",
     .help = "How long processed and cancelled rows stay. \"0s\" deletes a row of a marked table on its acknowledgement."},
    {.path = "retention.interval", .type = OPTION_DURATION, .offset = SETTING(retention.interval_ms),
     .fallback = "1m", .min = "100ms", .max = "7d",
     .help = "How often to purge a marked table."},

    {.path = "alarm.max_age", .type = OPTION_DURATION, .offset = SETTING(alarm.max_age_ms), .use = USES_ADMIN,
     .fallback = "5m", .min = "1s", .max = "365d",
     .help = "The age of the oldest due event at which the alarm fires."},
    {.path = "alarm.url", .offset = SETTING(alarm.url), .use = USES_ADMIN, .secret = true,
     .accepts = is_http_url, .form = URL_FORM,
     .help = "Where alarms are posted. Without it they are only logged."},

    {.path = "admin.listen", .offset = SETTING(admin.listen), .use = USES_ADMIN, .form = "address:port",
     .help = "Where to serve health, metrics, the API and the page. Without it no port is opened. A change needs a restart."},
    {.path = "admin.token", .offset = SETTING(admin.token), .use = USES_ADMIN, .secret = true,
     .help = "The token that opens the API and the page."},
    {.path = "admin.email_header", .offset = SETTING(admin.email_header), .use = USES_ADMIN,
     .help = "The header in which a sign-in proxy gives the user's e-mail address."},
    {.path = "admin.email_domains", .offset = SETTING(admin.email_domains), .use = USES_ADMIN,
     .form = "domains, with commas between several",
     .help = "The domains whose users are let in."},
    {.path = "admin.trusted_proxies", .offset = SETTING(admin.trusted_proxies), .use = USES_ADMIN,
     .form = "addresses or networks, with commas between several",
     .help = "The proxies from which email_header is believed."},

    {.path = "tracing.endpoint", .offset = SETTING(tracing.endpoint), .use = USES_ADMIN, .secret = true,
     .accepts = is_http_url, .form = URL_FORM, .fallback_note = "OTEL_EXPORTER_OTLP_ENDPOINT",
     .help = "An OpenTelemetry collector, which gets a span for each event with a sampled traceparent."},
    {.path = "tracing.headers", .type = OPTION_LIST, .offset = SETTING(tracing.headers), .use = USES_ADMIN,
     .secret = true, .accepts = is_tracing_header, .form = "a list of \"name=value\"",
     .fallback_note = "OTEL_EXPORTER_OTLP_HEADERS",
     .help = "Headers for the requests to the collector, such as its key."},

    {.path = "log.level", .type = OPTION_CHOICE, .offset = SETTING(log.level),
     .fallback = "info", .choices = log_levels,
     .help = "The least that is logged. \"debug\" includes librdkafka's log."},
    {.path = "log.format", .type = OPTION_CHOICE, .offset = SETTING(log.format),
     .fallback = "text", .choices = log_formats,
     .help = "The form of the log, which goes to stderr."},

    {.path = "routes.event_type", .offset = ROUTE(event_type), .form = "a shell glob",
     .help = "The event types that take this route. Required."},
    {.path = "routes.match_headers", .type = OPTION_PAIRS, .offset = ROUTE(match_headers),
     .form = "an array of \"name=glob\" strings",
     .help = "Headers that the event must have too, all of them."},
    {.path = "routes.continue", .type = OPTION_SWITCH, .offset = ROUTE(continues), .fallback = "false",
     .help = "With true, later routes that match apply too."},
    {.path = "routes.drop", .type = OPTION_SWITCH, .offset = ROUTE(drops), .fallback = "false",
     .help = "With true, the event goes nowhere, and counts as processed."},
    {.path = "routes.topic", .offset = ROUTE(topic), .accepts = topic_pattern_is_legal, .form = TOPIC_FORM,
     .fallback_note = "the row's, else kafka.default_topic",
     .help = "The topic, whatever the row names."},
    {.path = "routes.format", .type = OPTION_CHOICE, .offset = ROUTE(format), .choices = formats,
     .fallback_note = "kafka.default_format",
     .help = "The format on the wire."},
    {.path = "routes.source", .offset = ROUTE(source), .fallback_note = "\"/outbox\"",
     .help = "The events' source, in the formats that have one."},
    {.path = "routes.headers", .type = OPTION_PAIRS, .offset = ROUTE(headers), .use = USES_HTTP,
     .secret = true, .accepts = http_may_fix_header,
     .form = "an array of \"Name=value\" strings, without the headers that frame, identify or sign a message",
     .help = "Fixed headers to add to each request, or to each record of a topic."},
    {.path = "routes.content_type", .offset = ROUTE(content_type), .accepts = is_media_type,
     .form = "a media type, such as \"application/xml\"",
     .help = "The type of payload_bytes, or of any payload column that is not JSON."},
    {.path = "routes.subject", .offset = ROUTE(subject), .fallback = "{topic}-value", .accepts = is_subject,
     .form = "a name, which may hold {topic}",
     .help = "The schema's subject in the registry, in the formats that have a schema."},
    {.path = "routes.schema_version", .type = OPTION_NUMBER, .offset = ROUTE(schema_version), .min = "1",
     .max = "2147483647", .fallback_note = "the latest",
     .help = "The version of that subject."},
    {.path = "routes.message", .offset = ROUTE(message), .fallback_note = "the schema's first",
     .help = "The Protobuf message that the payloads are, such as \"Order\" or \"shop.Order.Line\"."},
    {.path = "routes.max_attempts", .type = OPTION_NUMBER, .offset = ROUTE(max_attempts),
     .min = "1", .max = "1000000", .fallback_note = "retry.max_attempts; with a url, a day of back-off",
     .help = "Attempts before an event is failed."},
    {.path = "routes.on_failure", .type = OPTION_CHOICE, .offset = ROUTE(on_failure), .choices = failure_modes,
     .fallback_note = "retry.on_failure",
     .help = "What a failed event does to its stream."},
    {.path = "routes.dead_letter_topic", .offset = ROUTE(dead_letter_topic), .accepts = topic_pattern_is_legal,
     .form = TOPIC_FORM, .fallback_note = "retry.dead_letter_topic",
     .help = "Where an event goes after its last attempt."},
    {.path = "routes.url", .offset = ROUTE(url), .use = USES_HTTP, .secret = true,
     .accepts = is_http_url, .form = URL_FORM,
     .help = "Posts the events there instead of sending them to Kafka."},
    {.path = "routes.name", .offset = ROUTE(name), .http_only = true, .max = "249",
     .help = "The destination's name in commands. Required with a url."},
    {.path = "routes.bearer", .offset = ROUTE(bearer), .http_only = true, .use = USES_HTTP, .secret = true,
     .help = "A bearer token for the url."},
    {.path = "routes.bearer_file", .offset = ROUTE(bearer_file), .http_only = true, .use = USES_HTTP,
     .help = "A file with the bearer token, which is read at the time of sending."},
    {.path = "routes.signing_secret", .offset = ROUTE(signing_secret), .http_only = true, .use = USES_HTTP,
     .secret = true, .accepts = signature_secret_is_valid, .form = "base64, with or without whsec_ before it",
     .help = "Signs each request to the url as Standard Webhooks describes."},
    {.path = "routes.pass_headers", .type = OPTION_LIST, .offset = ROUTE(pass_headers), .http_only = true,
     .accepts = http_may_pass_header,
     .form = "a list of header names, without globs and without the request's own, such as Host and Authorization",
     .help = "The row's headers that the url also gets."},
    {.path = "routes.timeout", .type = OPTION_DURATION, .offset = ROUTE(timeout_ms), .http_only = true,
     .use = USES_HTTP, .fallback = "10s", .min = "10ms", .max = "10m",
     .help = "How long a request to the url may take."},
    {.path = "routes.batch", .type = OPTION_NUMBER, .offset = ROUTE(batch), .http_only = true, .min = "1",
     .max = "1000",
     .help = "Posts up to so many events in one request, as a JSON array or a CloudEvents batch."},

    {.path = NULL},
};
/* clang-format on */
