/* Watches one outbox's table, raises its alarms, and keeps its history. The thread of admin/alarms.h owns it.
 */
#pragma once

#include "metrics/counters.h"
#include "ops/pool.h"

enum {
    ALARM_TIMEOUT_MS = 8000
};

struct alarm;

/* Its first look comes within `spread_ms`. Once `is_stopping`, no further call of the webhook begins. */
struct alarm *alarm_new(const struct settings *outbox, struct pool *pool, struct ledger *ledger,
                        int64_t spread_ms, const atomic_bool *is_stopping);
void alarm_free(struct alarm *alarm);

/* To be called about every second. It looks at the table when that is due, or an event has failed. */
void alarm_tick(struct alarm *alarm);
