/* The configuration as plain values. config/ fills and owns it; after that every thread only reads it.
 * A string that is not set is NULL. */
#pragma once

#include "base/log.h"

#include <stddef.h>

#define DURATION_FOREVER INT64_MAX

enum delivery_mode {
    DELIVERY_AT_LEAST_ONCE,
    DELIVERY_EXACTLY_ONCE,
};

enum on_failure {
    ON_FAILURE_HOLD,
    ON_FAILURE_CONTINUE,
};

enum format {
    FORMAT_PLAIN,
    FORMAT_CLOUDEVENTS,
    FORMAT_CLOUDEVENTS_STRUCTURED,
    FORMAT_MASSTRANSIT,
    FORMAT_DEBEZIUM,
    FORMAT_AVRO,
    FORMAT_PROTOBUF,
    FORMAT_JSON_SCHEMA,
};

enum key_format {
    KEY_FORMAT_TEXT,
    KEY_FORMAT_BYTES,
};

/* `format`, `source`, `max_attempts`, `on_failure` and `dead_letter_topic` hold the inherited value where the
 * route gives none. A list is NULL, or ended by it. */
struct route {
    char *event_type;     /* a shell glob */
    char **match_headers; /* "name=glob" */
    bool continues;       /* later routes apply too */
    bool drops;
    char *topic;
    enum format format;
    char *source;
    char **headers;     /* "name=value", to add to every message */
    char *content_type; /* of a payload that is not from a JSON column */
    int max_attempts;
    enum on_failure on_failure;
    char *dead_letter_topic;

    char *subject;      /* these three are for a format with a schema */
    int schema_version; /* 0 for the latest */
    char *message;

    char *url; /* set on HTTP routes, as are the members below */
    char *name;
    char *bearer;
    char *bearer_file;
    char *signing_secret;
    char **pass_headers;
    int64_t timeout_ms;
    int batch; /* the most events in one request, as an array; 0 for one event, as itself */
};

/* Whether its events are sent under a schema from the registry. */
static inline bool route_has_schema(const struct route *route)
{
    return route->format >= FORMAT_AVRO;
}

/* The user's own names for a mapped table; all NULL on the product's own table and on a classic one.
 * With `copy_from` they describe that table instead. */
struct column_settings {
    char *id;        /* a column, or several with commas between them */
    char **id_items; /* the same, cut at its commas; only config/ uses it */
    char *event_type;
    char *topic;
    char *topic_prefix;
    char *key;
    enum key_format key_format;
    int padding; /* named, and so zero: memcmp tells whether anything is set */
    char *payload;
    char *headers;         /* a column, or two arrays as "names, values" */
    char **header_columns; /* "column" or "column:header"; each list ends with NULL */
    char *created_at;
    char *deliver_at;
    char *processed_at;
    char *status;
    char **values[4]; /* of `status`, by enum event_status; the first of each is the one written */
    char *retry_count;
    char *error_message;
    char *locked_by;
    char *locked_until;
};

struct database_settings {
    char *url;
    char **password_command; /* its arguments, ended by NULL; or NULL */
    char *table;
    char *schema;     /* that `table` names, as it is spelt in a topic; else "public". It is no setting */
    char *schemas;    /* a glob: `table` in each schema that matches is an outbox */
    char **copy_from; /* tables whose inserts a trigger copies into `table`; NULL, or ended by it */
    struct column_settings columns;
};

static inline bool table_is_mapped(const struct database_settings *database)
{
    return database->columns.id && !database->copy_from;
}

struct kafka_settings {
    char *brokers;
    char **properties;     /* "name=value", NULL-terminated and never NULL; a later one wins */
    char *properties_file; /* its properties are among those */
    char **token_command;  /* as a password_command */
    char *token_file;
    char **token_extensions; /* "name=value"; NULL, or ended by it */
    char *default_topic;
    enum format default_format;
    char *transaction_topic;
    bool create_topics;
    int topic_partitions, topic_replicas; /* 0 for the broker's default */
};

struct registry_settings {
    char *url;
    char *user;
    char *password;
    char *bearer;
    char *ca_file;
    char *certificate_file;
    char *key_file;
    char *key_password;
};

struct publisher_settings {
    bool enabled;
    int workers;
    int batch_size;
    int64_t poll_interval_ms;
    int64_t lease_ms;
    bool distributed;
    bool stamp_rows;
    enum delivery_mode delivery;
    int64_t max_event_bytes;
    int64_t max_in_flight_bytes;
    char *name; /* never NULL; at most 64 characters */
};

struct retry_settings {
    int max_attempts;
    int64_t backoff_ms;
    int64_t max_backoff_ms;
    enum on_failure on_failure;
    char *dead_letter_topic;
};

struct retention_settings {
    int64_t processed_ms; /* may be 0 or DURATION_FOREVER */
    int64_t interval_ms;
};

struct alarm_settings {
    int64_t max_age_ms;
    char *url;
};

struct admin_settings {
    char *listen;
    char *token;
    char *email_header;
    char *email_domains;
    char *trusted_proxies;
};

#define TRACING_HEADER_FORM "^[-!#$%&'*+.^_`|~0-9A-Za-z]+=[ -~]*\\z"

struct tracing_settings {
    char *endpoint;
    char **headers; /* of TRACING_HEADER_FORM; NULL, or ended by it */

    /* From those and OpenTelemetry's variables. None of the rest is set if `url` is not: tracing is off. */
    char *url;
    char **header_pairs, **resource; /* a name and its value in turn, ended by NULL */
    const char *certificate, *client_certificate, *client_key;
    int64_t queue_size, batch_size; /* in spans */
    int64_t delay_ms;               /* before a batch that is not full */
    int64_t timeout_ms;             /* of a request */
    int64_t export_timeout_ms;      /* of all requests for one batch */
};

struct log_settings {
    enum log_level level;
    enum log_format format;
};

/* Those of an entry of the configuration, or of one of the outboxes that an entry stands for. */
struct settings {
    const char *name;   /* of that entry or outbox */
    bool is_named;      /* the configuration has `outboxes` or `schemas`, so all output gives that name */
    const char *wanted; /* the glob of --outbox; NULL for all */

    struct database_settings database;
    struct kafka_settings kafka;
    struct registry_settings registry;
    struct publisher_settings publisher;
    struct retry_settings retry;
    struct retention_settings retention;
    struct alarm_settings alarm;
    struct admin_settings admin;
    struct tracing_settings tracing;
    struct log_settings log;
    struct route *routes; /* the configured ones, then one for "*" with the defaults, so never empty */
    size_t route_count;
};

/* The name as logs and metrics give it, which they do not for a configuration's only outbox: NULL. */
static inline const char *settings_label(const struct settings *settings)
{
    return settings->is_named ? settings->name : NULL;
}

static inline bool settings_have_http_route(const struct settings *settings)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (settings->routes[i].url)
            return true;
    return false;
}

/* A row has no room for the lease of each of several destinations, or for a schema. */
static inline bool settings_stamp_rows(const struct settings *settings)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (settings->routes[i].continues || route_has_schema(&settings->routes[i]))
            return false;
    return settings->publisher.stamp_rows;
}

static inline bool settings_have_schema_route(const struct settings *settings)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (route_has_schema(&settings->routes[i]))
            return true;
    return false;
}
