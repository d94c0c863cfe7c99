/* Runs a property: a test that makes up its input, and is called many times over. TEST_SEED (1 by default)
 * fixes every choice. A failure or a crash prints the seed and the input. Only main's thread. */
#pragma once

#include <glib.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

struct property {
    void (*check)(void);
    int cases;
};

void property_run(void **state);
int property_report(void **state);

/* An entry of cmocka's table. */
#define PROPERTY(check, cases) \
    ((struct CMUnitTest){#check, property_run, NULL, property_report, &(struct property){check, cases}})

/* Every string below lives until the case ends. `keep` takes one that g_free frees, or NULL. */
char *keep(char *text);
#define FORMAT(...) keep(g_strdup_printf(__VA_ARGS__))

/* Returns `text`, and notes it as what to print if the case fails. */
const char *input(const char *text);

/* From 0 to `limit` - 1. */
int64_t below(int64_t limit);

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
const char *pick(const char *const *words);
#define ONE_OF(...) pick(WORDS(__VA_ARGS__))

/* From `least` to `most` of the pieces, joined. */
const char *some_of(const char *const *pieces, int least, int most);

/* From 1 to `most` pieces of UTF-8, rich in what needs quoting somewhere. */
const char *awkward_text(int most);

/* `text` with a few bytes dropped, repeated or added. It need not be UTF-8. */
const char *mutated(const char *text);

bool matches(const char *pattern, const char *text);
