#include "admin/alarm_rules.h"

enum alarm_step alarm_decide(const struct alarm_rule *rule, const struct alarm_state *state, bool faulty)
{
    if (!faulty && state->firing)
        return ALARM_CLEAR;
    if (!faulty)
        return state->has_news ? ALARM_FORGET : ALARM_WAIT;
    if (!state->has_news && state->firing)
        return ALARM_WAIT;
    if (!state->has_news)
        return rule->gathers ? ALARM_NOTE : ALARM_FIRE;
    bool gathered = state->last_news_ago_ms >= ALARM_QUIET_MS || state->first_news_ago_ms >= ALARM_GATHER_MS;
    bool spaced = !state->firing || state->told_ago_ms >= rule->spacing_ms;
    return gathered && spaced ? ALARM_FIRE : ALARM_WAIT;
}
