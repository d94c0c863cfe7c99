/* Decides when `run --drain` is over. Only main's thread. */
#pragma once

#include "instance/instance.h"

enum {
    DRAIN_TICK_MS = 20
};

struct drain;

struct drain *drain_new(struct instance *instance);
void drain_free(struct drain *drain);

/* To be asked at each tick: whether nothing more can be sent now. Then `err` has the cause, or is of the kind
 * ERROR_NONE if every due event was delivered. */
bool drain_is_over(struct drain *drain, struct error *err);
