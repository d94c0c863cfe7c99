/* What the sinks of the two delivery modes share. Only for sink/kafka/. */
#pragma once

#include "sink/kafka/kafka.h"

/* Each mode's sink begins with this, and sink.c fills in what they do alike. */
struct kafka_sink {
    struct sink sink;
    struct kafka_sink_options options;
    GHashTable *settled; /* for transactions_was_committed; the mode's `close` frees it */
};

struct kafka_sink *at_least_once_open(void);
struct kafka_sink *exactly_once_open(const char *deployment);
