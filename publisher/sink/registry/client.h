/* Reads from a schema registry by Confluent's API, and waits for each answer. One thread owns each client.
 * An error is ERROR_UNAVAILABLE if the registry gave no answer to the question, and ERROR_FAILED if its
 * answer is of no use. It never holds a secret, or what the registry said in its own words. */
#pragma once

#include "base/error.h"
#include "base/settings.h"

#include <jansson.h>

struct registry_client;

/* It keeps the pointer. */
struct registry_client *registry_client_new(const struct registry_settings *settings);
void registry_client_free(struct registry_client *client);

typedef struct registry_client owned_registry_client;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_registry_client, registry_client_free)

/* Any thread: makes the current request fail at once, and all later ones. */
void registry_client_cancel(struct registry_client *client);

/* The JSON at `path`, which begins with a slash. `what` names it in messages. */
json_t *registry_client_get(struct registry_client *client, const char *path, const char *what,
                            struct error *err);

/* Whether the registry is there, and takes the login. */
MUST_CHECK bool registry_client_ping(struct registry_client *client, struct error *err);
