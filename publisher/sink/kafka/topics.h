/* Creates and deletes a throwaway topic. Each call has its own client, and waits. Any thread. */
#pragma once

#include "base/settings.h"

/* With the cluster's default replication, and a short retention in case it is left behind.
 * After ERROR_UNAVAILABLE the topic may exist. */
MUST_CHECK bool topics_create(const struct settings *settings, const char *name, struct error *err);

/* Succeeds too if there is no such topic. */
MUST_CHECK bool topics_delete(const struct settings *settings, const char *name, struct error *err);
