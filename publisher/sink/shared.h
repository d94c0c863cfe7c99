/* Lets the relays of one thread send through the same sink. Each gets a sink of its own that stands for it,
 * and sees only its own deliveries come back. Only that thread. */
#pragma once

#include "relay/sink.h"

struct sink *shared_sink_open(struct sink *sink);

/* Passes what the sink has finished on to those that stand for it. Their `collect` does so too. */
void shared_sink_serve(struct sink *sink);

/* Whether none of its deliveries is in the sink. Else it may only be closed after the sink. */
bool shared_sink_is_empty(const struct sink *shared);
