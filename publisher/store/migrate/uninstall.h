/* Removes what migrate added, and leaves the table with its rows. Main's thread. */
#pragma once

#include "base/error.h"
#include "base/settings.h"

/* Unless forced, it fails while an instance runs or an event is unsent. It does all or nothing. */
MUST_CHECK bool uninstall_run(const struct database_settings *settings, bool is_forced, struct error *err);

/* The same work as one script for someone else's transaction. Free it with g_free. */
char *uninstall_script(const struct database_settings *settings, bool is_forced, struct error *err);
