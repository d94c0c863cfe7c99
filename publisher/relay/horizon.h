/* Finds the highest value of the sequence below which no open transaction can still commit a row.
 * Pure; the keeper's thread owns it. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define HORIZON_UNKNOWN INT64_MIN

/* A holder's name begins with this if it is a prepared transaction. */
enum {
    HOLDER_PREPARED = 'P'
};

struct horizon {
    int64_t settled;
    int64_t candidate;  /* settled as soon as `awaited` have ended */
    GPtrArray *awaited; /* of names */
    int64_t era;        /* when the server started, which gives prepared transactions new names */
};

void horizon_init(struct horizon *horizon);
void horizon_destroy(struct horizon *horizon);

/* Forgets all, as the sequence may have been rewound. */
void horizon_reset(struct horizon *horizon);

/* Takes the sequence's last value, and who held its lock after that was read (NULL-terminated). */
void horizon_observe(struct horizon *horizon, int64_t last_value, const char *const *holders);
