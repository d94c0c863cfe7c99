/* The alarms' state, which all instances share. On the thread that owns `db`. */
#pragma once

#include "admin/alarm_rules.h"
#include "store/db.h"

MUST_CHECK bool store_alarm_read(struct db *db, const char *name, struct alarm_state *state,
                                 struct error *err);
MUST_CHECK bool store_alarm_note(struct db *db, const char *name, struct error *err);
MUST_CHECK bool store_alarm_forget(struct db *db, const char *name, struct error *err);

struct alarm_turn {
    int64_t revision; /* as it was read */
    bool firing;
    const char *message; /* for the webhook; may be NULL */
};

/* Of the instances that read one revision, exactly one has `won`. */
MUST_CHECK bool store_alarm_tell(struct db *db, const char *name, const struct alarm_turn *turn, bool *won,
                                 struct error *err);

/* Takes the unsent message for `hold_ms`. `*message` is NULL if none is due; free it with g_free. */
MUST_CHECK bool store_alarm_take(struct db *db, const char *name, int64_t hold_ms, char **message,
                                 int64_t *revision, struct error *err);
MUST_CHECK bool store_alarm_sent(struct db *db, const char *name, int64_t revision, struct error *err);
