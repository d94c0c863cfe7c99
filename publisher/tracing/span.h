/* A delivery as a span of OpenTelemetry, and spans as a request of OTLP. No I/O; any thread. */
#pragma once

#include "relay/delivery.h"

/* What a span says beside its delivery. */
struct span {
    uint64_t id;
    const char *outbox;  /* NULL for a configuration's only one */
    const char *failure; /* why the event used its last attempt; NULL if it was acknowledged */
    int64_t end_us;      /* since 1970 */
};

/* NULL unless the event's `traceparent` is valid and sampled. */
GString *span_encode(const struct span *span, const struct delivery *delivery);

/* The body of a request, from what span_encode gave. */
GString *span_request(const struct tracing_settings *tracing, const GPtrArray *spans);
