/* The Kafka sink, and the errands that commands run on Kafka, each with a client of its own. Any thread. */
#pragma once

#include "base/waker.h"
#include "sink/kafka/cluster.h"

/* What it points to must outlive the sink. */
struct kafka_sink_options {
    const struct settings *settings;
    struct cluster *cluster;
    struct waker *waker;
    enum delivery_mode delivery;
    bool single; /* each delivery goes in a record batch of its own, so that a refusal is its own fault */
};

/* Sends deliveries in that delivery mode; docs/architecture.md explains both. It connects when it
 * is first asked whether it accepts. `deployment` begins the ids of its transactions. */
struct sink *kafka_sink_open(const struct kafka_sink_options *options, const char *deployment);

/* Whether librdkafka has a property of that name, in this build or another. */
bool kafka_has_property(const char *name);

/* Whether librdkafka takes the user's `properties`, which are "name=value" and end with NULL. On failure
 * `*culprit` is the name, to be freed with g_free. */
MUST_CHECK bool kafka_properties_check(char *const *properties, char **culprit, struct error *err);

/* A consumer group's committed offset, once no open transaction can change it; negative if there is none.
 * It does not join the group, and waits some seconds at most. */
MUST_CHECK bool group_read_offset(const struct settings *settings, const char *group, const char *topic,
                                  int32_t partition, int64_t *offset, struct error *err);
