/* When an alarm speaks. No I/O; any thread. */
#pragma once

#include "store/operator/alarms.h"

enum {
    ALARM_QUIET_MS = 2000,   /* a burst is over after this long without news */
    ALARM_GATHER_MS = 10000, /* or is told of after this long, if it goes on */
};

struct alarm_rule {
    bool gathers;       /* it fires for news, rather than at once */
    int64_t spacing_ms; /* between the messages of an alarm that keeps firing */
};

enum alarm_step {
    ALARM_WAIT,
    ALARM_NOTE, /* there is a fault that nobody has noted */
    ALARM_FIRE,
    ALARM_CLEAR,
    ALARM_FORGET, /* the news is out of date */
};

enum alarm_step alarm_decide(const struct alarm_rule *rule, const struct alarm_state *state, bool faulty);
