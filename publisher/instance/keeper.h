/* Keeps the instance alive in the table, takes and gives partitions, and watches the sequence, on its own
 * thread. */
#pragma once

#include "instance/shared.h"

struct keeper;

struct keeper *keeper_start(const struct shared *shared);

/* Ends the instance's leases, so only once the workers have ended. */
void keeper_stop(struct keeper *keeper);
