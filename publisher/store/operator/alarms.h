/* The alarms' state, which all instances share. On the thread that owns `db`. */
#pragma once

#include "store/db.h"

/* As all instances share it. News is a failure that no message has told of yet. */
struct alarm_state {
    bool firing;
    int64_t revision;
    int64_t told_ago_ms;
    bool has_news;
    int64_t first_news_ago_ms;
    int64_t last_news_ago_ms;
    bool has_unsent;
};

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
