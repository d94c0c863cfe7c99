/* What a Kafka sink is opened with. What it points to must outlive the sink. */
#pragma once

#include "base/waker.h"
#include "sink/kafka/cluster.h"

struct kafka_sink_options {
    const struct settings *settings;
    struct cluster *cluster;
    struct waker *waker;
    bool single; /* each delivery goes in a record batch of its own, so that a refusal is its own fault */
};
