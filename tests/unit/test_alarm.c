#include "admin/alarm_rules.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

static const struct alarm_rule gathering = {.gathers = true, .spacing_ms = 60000};
static const struct alarm_rule immediate = {.spacing_ms = 60000};

static void a_lasting_fault_is_told_once_and_again_when_it_ends(void **unused)
{
    (void)unused;
    struct alarm_state calm = {0};
    struct alarm_state firing = {.firing = true, .told_ago_ms = 86400000};

    assert_int_equal(alarm_decide(&immediate, &calm, false), ALARM_WAIT);
    assert_int_equal(alarm_decide(&immediate, &calm, true), ALARM_FIRE);
    assert_int_equal(alarm_decide(&immediate, &firing, true), ALARM_WAIT);
    assert_int_equal(alarm_decide(&immediate, &firing, false), ALARM_CLEAR);
}

static void a_burst_is_told_when_it_is_over_or_has_gone_on_too_long(void **unused)
{
    (void)unused;
    struct alarm_state state = {0};

    assert_int_equal(alarm_decide(&gathering, &state, true), ALARM_NOTE);
    state = (struct alarm_state){.has_news = true, .first_news_ago_ms = 9999, .last_news_ago_ms = 1999};
    assert_int_equal(alarm_decide(&gathering, &state, true), ALARM_WAIT);
    assert_int_equal(alarm_decide(&gathering, &state, false), ALARM_FORGET);
    state.last_news_ago_ms = 2000;
    assert_int_equal(alarm_decide(&gathering, &state, true), ALARM_FIRE);
    state = (struct alarm_state){.has_news = true, .first_news_ago_ms = 10000};
    assert_int_equal(alarm_decide(&gathering, &state, true), ALARM_FIRE);
}

static void an_old_failure_delays_the_word_of_a_new_one_but_does_not_hide_it(void **unused)
{
    (void)unused;
    struct alarm_state state = {
        .firing = true, .told_ago_ms = 59999, .has_news = true, .last_news_ago_ms = 5000};

    assert_int_equal(alarm_decide(&gathering, &state, true), ALARM_WAIT);
    state.told_ago_ms = 60000;
    assert_int_equal(alarm_decide(&gathering, &state, true), ALARM_FIRE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_lasting_fault_is_told_once_and_again_when_it_ends),
        cmocka_unit_test(a_burst_is_told_when_it_is_over_or_has_gone_on_too_long),
        cmocka_unit_test(an_old_failure_delays_the_word_of_a_new_one_but_does_not_hide_it),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
