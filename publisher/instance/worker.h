/* The thread that has a job for each outbox of a database, and gives them turns on its connection and its
 * sinks. */
#pragma once

#include "instance/outbox.h"

#include <pthread.h>

/* `entries` are the database's. The thread ends once the desk is closed, and every job has ended. */
pthread_t worker_start(struct desk *desk, const GPtrArray *entries, const struct common *common, int number);
