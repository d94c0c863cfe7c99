/* Delivers deliveries to Kafka. docs/architecture.md explains the two ways, and the two modes. */
#pragma once

#include "relay/sink.h"
#include "sink/kafka/cluster.h"

struct kafka_sink_options {
    const struct settings *settings;
    struct cluster *cluster;
    struct waker *waker;
    bool single; /* each delivery goes in a record batch of its own, so that a refusal is its own fault */
};

/* Both connect when they are first asked whether they accept. */
struct sink *kafka_sink_open(const struct kafka_sink_options *options);
struct sink *kafka_transactional_sink_open(const struct kafka_sink_options *options, const char *deployment);
