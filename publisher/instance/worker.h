/* Reads, leases, sends and marks the rows of the partitions that the board gives it, on its own thread. */
#pragma once

#include "instance/shared.h"

struct worker;

struct worker *worker_start(const struct shared *shared, int number);

/* Once the board says stop: waits until it has finished its rows, or the time for that is up. */
void worker_join(struct worker *worker);

/* After worker_join. It may wait for a broker, so the leases should be handed back first. */
void worker_free(struct worker *worker);
