/* A connection to an OpenTelemetry collector, by OTLP over HTTP. One thread at a time. */
#pragma once

#include "base/settings.h"

struct collector;

/* It keeps the pointers. While a request lasts, it asks `is_given_up` several times a second. */
struct collector *collector_new(const struct tracing_settings *tracing, bool (*is_given_up)(void *context),
                                void *context);
void collector_free(struct collector *collector);

/* Waits for the answer, until `until_ms` at the latest. The failure is of the kind ERROR_UNAVAILABLE if the
 * protocol allows sending the same again; `retry_after_ms` is then the wait that the collector asks for, or
 * 0.
 */
MUST_CHECK bool collector_post(struct collector *collector, const GString *body, int64_t until_ms,
                               int64_t *retry_after_ms, struct error *err);
