/* Writes what an instance sees of one outbox to its history. The thread of admin/alarms.h owns it. */
#pragma once

#include "metrics/counters.h"
#include "store/db.h"

#include <jansson.h>

struct recorder;

struct recorder *recorder_new(struct ledger *ledger, const struct counters *counters);
void recorder_free(struct recorder *recorder);

/* To be called at least every 30 s, with the result of ops_figures. It logs its own failures. */
void recorder_note(struct recorder *recorder, struct db *db, const json_t *status);
