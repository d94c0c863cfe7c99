/* Finds what a mistyped name was meant to be. Any thread. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Starts with only `typed` set. */
struct spelling {
    const char *typed;
    const char *nearest; /* borrowed from spelling_consider; NULL until then */
    size_t slips;
    bool is_close;
};

/* Takes `name` as the nearest if none so far was closer. Case, ".", "_" and "-" do not count. */
void spelling_consider(struct spelling *spelling, const char *name);

/* Whether the nearest name is close enough to be a likely typo. No other may be offered to the user. */
bool spelling_is_close(const struct spelling *spelling);

/* `typed` if it looks like a name. Anything else may be a misplaced URL or password, and gives "...". */
const char *spelling_quotable(const char *typed);
