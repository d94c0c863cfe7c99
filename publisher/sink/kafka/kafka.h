/* Delivers deliveries to Kafka. docs/architecture.md explains the two ways, and the two modes. */
#pragma once

#include "relay/sink.h"
#include "sink/kafka/options.h"

/* Both connect when they are first asked whether they accept. */
struct sink *kafka_sink_open(const struct kafka_sink_options *options);
struct sink *kafka_transactional_sink_open(const struct kafka_sink_options *options, const char *deployment);
