#include "base/spelling.h"

#include <glib.h>
#include <string.h>

#define SEPARATORS "._-"

enum {
    MAX_NAME_LENGTH = 80,
    LETTERS_FOR_ONE_SLIP = 3,
    LETTERS_FOR_TWO_SLIPS = 8,
};

/* How many letters must be added, dropped, replaced or swapped with the next. */
static size_t count_slips(const char *one, const char *other)
{
    size_t height = strlen(one) + 1;
    size_t width = strlen(other) + 1;
    size_t slips[(MAX_NAME_LENGTH + 1) * (MAX_NAME_LENGTH + 1)] = {0};

    g_assert(height * width <= G_N_ELEMENTS(slips));
    for (size_t i = 0; i < height; i++) {
        for (size_t j = 0; j < width; j++) {
            size_t *here = &slips[i * width + j];

            *here = i + j;
            if (i > 0 && j > 0)
                *here = MIN(*(here - width - 1) + (one[i - 1] != other[j - 1]),
                            MIN(*(here - width), *(here - 1)) + 1);
            if (i > 1 && j > 1 && one[i - 1] == other[j - 2] && one[i - 2] == other[j - 1])
                *here = MIN(*here, *(here - 2 * width - 2) + 1);
        }
    }
    return slips[height * width - 1];
}

static char **words_of(const char *name)
{
    g_autofree char *lower = g_ascii_strdown(name, (gssize)strnlen(name, MAX_NAME_LENGTH));

    return g_strsplit_set(lower, SEPARATORS, -1);
}

/* The letters of those `words` that are not among `others`. */
static size_t count_own_letters(char **words, char **others)
{
    size_t letters = 0;

    for (; *words; words++)
        if (!g_strv_contains((const char *const *)others, *words))
            letters += strlen(*words);
    return letters;
}

/* A name is close only if the words that differ are long enough to be known despite the slips. The words
 * that two names share, such as their group, say nothing about the rest. */
void spelling_consider(struct spelling *spelling, const char *name)
{
    g_auto(GStrv) typed_words = words_of(spelling->typed);
    g_auto(GStrv) words = words_of(name);
    g_autofree char *typed_letters = g_strjoinv("", typed_words);
    g_autofree char *letters = g_strjoinv("", words);
    size_t slips = count_slips(typed_letters, letters);
    size_t differing = count_own_letters(words, typed_words);
    bool is_close = slips == 0 || (slips == 1 && differing >= LETTERS_FOR_ONE_SLIP) ||
                    (slips == 2 && differing >= LETTERS_FOR_TWO_SLIPS);

    if (!spelling->nearest || is_close > spelling->is_close ||
        (is_close == spelling->is_close && slips < spelling->slips))
        *spelling = (struct spelling){spelling->typed, name, slips, is_close};
}

bool spelling_is_close(const struct spelling *spelling)
{
    return spelling->is_close;
}

const char *spelling_quotable(const char *typed)
{
    size_t length = strspn(typed, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS SEPARATORS);

    return length <= MAX_NAME_LENGTH && typed[length] == '\0' ? typed : "...";
}
