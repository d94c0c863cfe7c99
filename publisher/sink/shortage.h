/* Tells whether a failure came from this process's own lack of descriptors, memory, threads or local ports.
 * Such a failure is neither an event's fault nor a destination's. Any thread. */
#pragma once

#include "base/error.h"

/* Whether the errno value `code` is such a lack. If so, `err` names it, as ERROR_UNAVAILABLE. */
bool shortage_is(int code, struct error *err);

/* The same for a library's message, which ends in the words for an errno value. */
bool shortage_is_in(const char *message, struct error *err);

/* Whether too few descriptors are left for a new client. Name lookups and TLS fail for that, and do not say.
 */
bool shortage_of_descriptors(struct error *err);
