/* Makes librdkafka clients from the settings. Only for sink/kafka/, as it shows librdkafka. Any thread. */
#pragma once

#include "base/settings.h"

#include <librdkafka/rdkafka.h>

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_conf_t, rd_kafka_conf_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_event_t, rd_kafka_event_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_queue_t, rd_kafka_queue_destroy)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_topic_partition_list_t, rd_kafka_topic_partition_list_destroy)

/* A list of them ends with one that has no name. */
struct property {
    const char *name;
    const char *value;
};

/* `err` never shows the value, which may be a secret. */
MUST_CHECK bool kafka_set_property(rd_kafka_conf_t *conf, const char *name, const char *value,
                                   struct error *err);

/* A configuration with, in rising precedence: our defaults, the user's properties, and `fixed` unless it is
 * NULL. librdkafka's log goes to ours, at the debug level. */
rd_kafka_conf_t *kafka_configure(const struct settings *settings, const struct property *fixed,
                                 struct error *err);

/* Takes over `conf`; a NULL `conf` gives NULL and leaves `err` alone. */
rd_kafka_t *kafka_client_open(const struct settings *settings, rd_kafka_type_t type, rd_kafka_conf_t *conf,
                              struct error *err);
void kafka_client_close(rd_kafka_t *client);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(rd_kafka_t, kafka_client_close)

/* True if there is no `error`; else it is freed, and `err` says that we could not do `what`. */
bool kafka_succeeded(rd_kafka_error_t *error, const char *what, struct error *err);
