#include "base/spelling.h"

#include <glib.h>
#include <string.h>

enum {
    MAX_NAME_LENGTH = 80
};

/* Levenshtein's, over the start of `typed`. */
static size_t edit_distance(const char *typed, const char *name)
{
    size_t length = strnlen(typed, MAX_NAME_LENGTH);
    size_t row[MAX_NAME_LENGTH + 1];

    for (size_t i = 0; i < G_N_ELEMENTS(row); i++)
        row[i] = i;
    for (; *name; name++) {
        size_t diagonal = row[0]++;

        for (size_t i = 1; i <= length; i++) {
            size_t replaced = diagonal + (g_ascii_tolower(typed[i - 1]) != g_ascii_tolower(*name));

            diagonal = row[i];
            row[i] = MIN(replaced, MIN(row[i - 1], row[i]) + 1);
        }
    }
    return row[length];
}

void spelling_consider(struct spelling *spelling, const char *name)
{
    size_t distance = edit_distance(spelling->typed, name);

    if (!spelling->nearest || distance < spelling->distance) {
        spelling->nearest = name;
        spelling->distance = distance;
    }
}

bool spelling_is_close(const struct spelling *spelling)
{
    return spelling->nearest && spelling->distance <= MAX(2, strlen(spelling->nearest) / 4);
}

const char *spelling_quotable(const char *typed)
{
    size_t length = strspn(typed, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "._-");

    return length <= MAX_NAME_LENGTH && typed[length] == '\0' ? typed : "...";
}
