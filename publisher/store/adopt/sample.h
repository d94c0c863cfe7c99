/* The rows that `outbox init` tests its guesses against: all of a small table, and a bounded part of a large
 * one. It writes nothing. Main's thread; the caller owns the results. */
#pragma once

#include "store/db.h"
#include "store/table/table.h"

struct sample {
    struct db *db;
    const struct table *table;
    char *sql;        /* selects the rows */
    bool is_readable; /* if not, the sample is empty */
    bool is_partial;
};

MUST_CHECK bool sample_take(struct sample *sample, struct db *db, const struct table *table,
                            struct error *err);
void sample_clear(struct sample *sample);

struct tally {
    int64_t rows;
    int64_t matches;
};

/* Counts the rows that pass the test sql/sample/<test>.sql. `other` is NULL unless the test compares. */
MUST_CHECK bool sample_tally(const struct sample *sample, const char *test, const struct column *column,
                             const struct column *other, struct tally *tally, struct error *err);

/* Sets `*sql` to the column's default, or to NULL. */
MUST_CHECK bool sample_default(const struct sample *sample, const struct column *column, char **sql,
                               struct error *err);

struct status_value {
    char *text; /* NULL for the rows that have no status */
    int64_t rows;
    int64_t timed; /* those of them in which the time is set */
    bool is_default;
};

/* An array of the values that `status` has or allows, and of `expected`, the commonest first.
 * `time` may be NULL. */
GArray *sample_values(const struct sample *sample, const struct column *status, const struct column *time,
                      char *const *expected, struct error *err);
