#include "property.h"

#include <signal.h>
#include <unistd.h>

static GRand *choices;
static GPtrArray *kept;
static GString *report; /* of the case that is under way, or has failed */

/* NOLINTBEGIN(bugprone-reserved-identifier): the sanitizers look for these names. */
const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

/* By aborting, a sanitizer lets the input be printed. */
const char *__asan_default_options(void)
{
    return "abort_on_error=1";
}

const char *__ubsan_default_options(void)
{
    return "abort_on_error=1";
}
/* NOLINTEND(bugprone-reserved-identifier) */

static void print_report(int signal_number)
{
    (void)signal_number;
    if (report && write(STDERR_FILENO, report->str, report->len) < 0)
        _exit(1);
}

static void abort_on_warning(const char *domain, GLogLevelFlags level, const char *message, void *data)
{
    g_log_default_handler(domain, level, message, data);
    if (level & (G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING))
        abort();
}

void property_run(void **state)
{
    const struct property *property = *state;
    const char *seed = g_getenv("TEST_SEED") ? g_getenv("TEST_SEED") : "1";

    choices = g_rand_new_with_seed(g_str_hash(seed));
    kept = g_ptr_array_new_with_free_func(g_free);
    report = g_string_new(NULL);
    sigaction(SIGABRT, &(struct sigaction){.sa_handler = print_report}, NULL);
    g_log_set_default_handler(abort_on_warning, NULL);
    for (int i = 1; i <= property->cases; i++) {
        g_string_printf(report, "TEST_SEED=%s, case %d\n", seed, i);
        property->check();
        g_ptr_array_set_size(kept, 0);
    }
    g_string_truncate(report, 0);
}

int property_report(void **state)
{
    (void)state;
    print_report(0);
    g_string_free(g_steal_pointer(&report), TRUE);
    g_ptr_array_unref(kept);
    g_rand_free(choices);
    return 0;
}

char *keep(char *text)
{
    g_ptr_array_add(kept, text);
    return text;
}

const char *input(const char *text)
{
    g_string_append_printf(report, "  input: \"%s\"\n", keep(g_strescape(text, NULL)));
    return text;
}

int64_t below(int64_t limit)
{
    uint64_t high = g_rand_int(choices);

    return (int64_t)((high << 32 | g_rand_int(choices)) % (uint64_t)limit);
}

const char *pick(const char *const *words)
{
    return words[below(g_strv_length((char **)words))];
}

const char *some_of(const char *const *pieces, int least, int most)
{
    GString *text = g_string_new(NULL);

    for (int64_t left = least + below(most - least + 1); left > 0; left--)
        g_string_append(text, pick(pieces));
    return keep(g_string_free(text, FALSE));
}

const char *awkward_text(int most)
{
    return some_of(WORDS("a", "Z", "0", "_", ".", ",", " ", "\t", "\n", "\r", "\x01", "\"", "'", "\\", "$",
                         "{", "}", "%", "#", "/*", "*/", "//", ",)", "=", "é", "\u00a0", "😀", "@include",
                         "4294967297", "0x1F", "# DECIDE:"),
                   1, most);
}

const char *mutated(const char *text)
{
    static const char marks[] = "\"\\{}[](),:;=.-+eE019u@/?&%$#* \n";
    GString *result = g_string_new(text);

    for (int64_t left = 1 + below(3); left > 0; left--) {
        gssize at = below((int64_t)result->len + 1);
        gssize length = below(1 + MIN(4, (gssize)result->len - at));
        int64_t change = below(4);

        if (change == 0)
            g_string_erase(result, at, length);
        else if (change == 1)
            g_string_insert_len(result, at, result->str + at, length);
        else
            g_string_insert_c(result, at, change == 2 ? marks[below(sizeof marks - 1)] : 1 + below(255));
    }
    /* A copy of the exact size, so that ASan sees a read past its end. */
    return keep(g_strdup(keep(g_string_free(result, FALSE))));
}

bool matches(const char *pattern, const char *text)
{
    return g_regex_match_simple(pattern, text, G_REGEX_RAW | G_REGEX_DOLLAR_ENDONLY, 0);
}
