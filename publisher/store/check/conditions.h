/* What publishing relies on, as one list for `check`, `status`, /readyz and the running instance. It changes
 * nothing, and its cost does not grow with the table. On the connection's thread.
 *
 * Each file in sql/conditions/ is a statement that gives a row (level, message, hint) for each thing that is
 * wrong. */
#pragma once

#include "store/db.h"

enum level {
    LEVEL_WARNING,
    LEVEL_PROBLEM, /* something may be lost or late, but what can be published is */
    LEVEL_STOP,    /* publishing would break a guarantee */
};

struct finding {
    enum level level;
    const char *subject; /* "schema" or "grants" */
    struct error what;
};

/* Returns an array of struct finding, the worst first; NULL only if the server does not answer.
 * With `publisher`, the connection's role is taken to be the publisher's, and must have its rights. */
GArray *conditions_test(struct db *db, const struct settings *publisher, struct error *err);

/* The same for a running instance. One with several outboxes leaves the test of other roles' rights to the
 * commands: it only ever warns, and costs as much as all the rest. */
GArray *conditions_watch(struct db *db, const struct settings *publisher, struct error *err);

/* The worst finding, unless that is a mere warning or there is none; then NULL. */
const struct finding *conditions_problem(const GArray *findings);

/* Tests them, and fails with the problem if there is one. */
MUST_CHECK bool conditions_hold(struct db *db, const struct settings *settings, struct error *err);
