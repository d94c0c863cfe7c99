/* Creates missing topics, on a thread of its own and at a limited rate. The cluster owns it; any thread asks.
 */
#pragma once

#include "base/settings.h"

struct creator;

/* `created` is called from that thread, with no lock held, after topics were made. */
struct creator *creator_open(const struct settings *settings, void (*created)(void *context), void *context);
void creator_close(struct creator *creator);

/* Has the topic created, and tried again after a refusal, for as long as someone keeps asking. `err` says why
 * it is not there yet. It never waits, and returns whether the topic is likely to be there within a second.
 */
bool creator_want(struct creator *creator, const char *name, struct error *err);

/* Whether a topic has yet to be tried, or was created a moment ago. */
bool creator_is_busy(struct creator *creator);
