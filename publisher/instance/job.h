/* A worker's part of one outbox: the relay for the partitions that the board gives it. Only that worker's
 * thread. */
#pragma once

#include "instance/sinks.h"
#include "store/db.h"

struct job;

/* It takes over the reference. */
struct job *job_new(struct outbox *outbox, const struct desk *desk, struct db *host, struct sinks *sinks);

/* Once it has ended, and either the sinks are closed or none has a delivery of its. */
void job_free(struct job *job);

/* Takes a turn if one is due, or `is_forced`. Returns when the next is. */
int64_t job_turn(struct job *job, bool is_forced);

/* Sends what has become ready, and takes what has come back, without a statement. */
void job_tend(struct job *job);

/* After the outbox's stop: whether it has finished its events, or the time for that is up. */
bool job_has_ended(const struct job *job);
bool job_is_in_sinks(const struct job *job);
