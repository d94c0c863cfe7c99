/* Sends deliveries to Kafka, in the configured delivery mode. docs/architecture.md explains both. */
#pragma once

#include "relay/sink.h"
#include "sink/kafka/options.h"

/* It connects when it is first asked whether it accepts. `deployment` begins the ids of its transactions. */
struct sink *kafka_sink_open(const struct kafka_sink_options *options, const char *deployment);
