/* Creates and deletes topics, each time with a client of its own. Any thread; each call waits for Kafka. */
#pragma once

#include "base/settings.h"

struct creation {
    const char *name;
    bool is_new;          /* else it was there, perhaps by another instance's request, or was refused */
    struct error refusal; /* ERROR_NONE if there was none */
};

/* Creates them as the settings say. It gives up soon once `is_cancelled` is set. */
void topics_create_missing(const struct settings *settings, struct creation *creations, size_t count,
                           const _Atomic bool *is_cancelled);

/* Whether Kafka would create the topic, if it were asked as above. */
MUST_CHECK bool topics_can_create(const struct settings *settings, const char *name, struct error *err);

/* Creates a throwaway topic, with the cluster's default replication, and a short retention in case it is left
 * behind. After ERROR_UNAVAILABLE the topic may exist. */
MUST_CHECK bool topics_create(const struct settings *settings, const char *name, struct error *err);

/* Succeeds too if there is no such topic. */
MUST_CHECK bool topics_delete(const struct settings *settings, const char *name, struct error *err);
