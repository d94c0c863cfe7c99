/* Tells whether a broker's policy refuses one event or its whole topic; the answer is the same for both.
 * The cluster owns it, as one producer may be refused while another is not. Any thread. */
#pragma once

#include <stdbool.h>

struct refusals;

struct refusals *refusals_new(void);
void refusals_free(struct refusals *refusals);

void refusals_note_accepted(struct refusals *refusals, const char *topic);

/* Notes that the event was refused when it was sent alone. Returns whether that is its own fault. */
bool refusals_blame_event(struct refusals *refusals, const char *topic, const char *id);
