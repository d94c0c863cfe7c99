/* A worker's sinks, which all of its outboxes send through. They open when first needed. Only its thread. */
#pragma once

#include "instance/outbox.h"

struct sinks;

struct sinks *sinks_new(const struct common *common, struct waker *waker);

/* Gives up what is in flight. It may wait for a broker. */
void sinks_free(struct sinks *sinks);

/* Fills `own` with sinks for one relay, as sink/shared.h has them. Those for Kafka are NULL without a broker.
 */
void sinks_lend(struct sinks *sinks, enum delivery_mode delivery, const char *deployment,
                struct sink *own[SINK_COUNT]);

/* Lets each pass on what it has finished. */
void sinks_serve(struct sinks *sinks);
