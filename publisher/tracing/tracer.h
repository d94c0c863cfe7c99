/* Sends the spans of deliveries to an OpenTelemetry collector, from a bounded queue and a thread of its own.
 * An instance owns it. Any thread records, and none waits for the collector. */
#pragma once

#include "metrics/counters.h"
#include "relay/delivery.h"

struct tracer;

/* NULL if tracing is off. It keeps the pointers. */
struct tracer *tracer_start(const struct tracing_settings *tracing, struct ledger *ledger);

/* The delivery has ended now: acknowledged, or after its last attempt with `failure`. `outbox` is as
 * settings_label gives it. */
void tracer_record(struct tracer *tracer, const char *outbox, const struct delivery *delivery,
                   const char *failure);

/* Once nothing records any more. A collector that has been answering gets a moment for the last spans. */
void tracer_stop(struct tracer *tracer);
