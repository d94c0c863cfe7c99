/* Tries the publisher's own statements on one row of the table, in a transaction that it rolls back, and
 * looks at what they did. So it finds whatever refuses or undoes them: constraints, triggers, rules and
 * publications. It locks that row for a moment. Any one thread. */
#pragma once

#include "base/settings.h"

/* Fails with the step, the server's message and a remedy. `*had_row` is false if the table has no row to try
 * and takes none that is made up; the statements were then only run on no rows. */
MUST_CHECK bool rehearsal_run(const struct settings *settings, bool *had_row, struct error *err);

/* Says what was not tried then. */
extern const char rehearsal_without_row[];
