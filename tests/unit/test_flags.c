#include "cli/flags.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

static const struct flag flags[] = {
    {.name = "dry-run"},
    {.name = "reason", .type = FLAG_TEXT, .value = "TEXT"},
    {.name = "limit", .type = FLAG_NUMBER, .value = "N", .min = 1, .max = 10},
    {.name = "wait", .type = FLAG_DURATION, .value = "TIME"},
    {.name = NULL},
};
static const struct command sample = {.name = "sample",
                                      .flags = flags,
                                      .has_json = true,
                                      .arguments = "ID",
                                      .min_arguments = 1,
                                      .max_arguments = 2};

static struct invocation invocation;
static struct error err;
static char **words;

static int tear_down(void **state)
{
    (void)state;
    flags_free(&invocation);
    g_clear_pointer(&words, g_strfreev);
    return 0;
}

static bool parse(const char *line)
{
    tear_down(NULL);
    invocation = (struct invocation){.command = &sample};
    words = g_strsplit(line, " ", -1);
    return flags_parse(&invocation, words, &err);
}

static void flags_and_arguments_come_in_any_order(void **state)
{
    (void)state;
    assert_true(parse("--limit 3 a --reason=--x=y --set p=1 -c f --wait 2s --json --set=q=2 -- --dry-run"));
    assert_int_equal(flag_number(&invocation, "limit", 0), 3);
    assert_int_equal(flag_number(&invocation, "wait", 0), 2000);
    assert_string_equal(flag_text(&invocation, "reason"), "--x=y");
    assert_string_equal(flag_text(&invocation, "config"), "f");
    assert_string_equal(flag_texts(&invocation, "set")[1], "q=2");
    assert_null(flag_texts(&invocation, "set")[2]);
    assert_null(flag_text(&invocation, "help"));
    assert_false(flag_is_given(&invocation, "dry-run"));
    assert_true(invocation.json);
    assert_int_equal(invocation.argument_count, 2);
    assert_string_equal(invocation.arguments[1], "--dry-run");
}

static void wrong_usage_is_refused_with_a_hint(void **state)
{
    (void)state;
    const char *const cases[][3] = {
        {"a --dryrun", "has no option --dryrun", "--dry-run?"},
        {"a --dry-run=no", "takes no value", "just --dry-run"},
        {"a --reason --dry-run", "--reason needs a value", "--reason=TEXT"},
        {"a --reason", "--reason needs a value", "--reason=TEXT"},
        {"a --reason x --reason y", "given twice", "one value"},
        {"a --limit 11", "cannot be \"11\"", "from 1 to 10"},
        {"a --limit 1x", "cannot be \"1x\"", "whole number"},
        {"a --wait 5", "cannot be \"5\"", "ms, s"},
        {"--json", "needs ID", "--help"},
        {"a b postgresql://u:password@h", "the argument \"...\"", "--help"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_false(parse(cases[i][0]));
        assert_int_equal(err.kind, ERROR_USAGE);
        if (!strstr(err.message, cases[i][1]) || !strstr(err.hint, cases[i][2]))
            fail_msg("%s gave \"%s\" and \"%s\"", cases[i][0], err.message, err.hint);
    }
}

static void every_command_is_fully_declared(void **state)
{
    (void)state;
    for (const struct command *const *command = commands; *command; command++) {
        g_autoptr(GPtrArray) all = flags_of(*command);
        g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);

        assert_true(g_str_has_suffix((*command)->summary, "."));
        assert_non_null(strstr((*command)->example, (*command)->name));
        assert_int_equal((*command)->arguments != NULL, (*command)->max_arguments > 0);
        for (unsigned i = 0; i < all->len; i++) {
            const struct flag *flag = all->pdata[i];

            assert_true(g_hash_table_add(names, (void *)flag->name));
            assert_true(g_str_has_suffix(flag->help, "."));
            assert_int_equal(flag->value == NULL, flag->type == FLAG_SWITCH);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(flags_and_arguments_come_in_any_order),
        cmocka_unit_test(wrong_usage_is_refused_with_a_hint),
        cmocka_unit_test(every_command_is_fully_declared),
    };

    return cmocka_run_group_tests(tests, NULL, tear_down);
}
