/* Tests the servers against the settings, and changes nothing on them. Any one thread. */
#pragma once

#include "base/settings.h"
#include "ops/check/findings.h"

/* The checks of all outboxes reach the brokers through one of these, and so wait for them only once. */
struct brokers;

struct brokers *check_brokers_new(const struct settings *settings);
void check_brokers_free(struct brokers *brokers);

/* The database, its schema and grants, the HTTP routes, the brokers, the topics, and the registry. */
void check_servers(json_t *findings, const struct settings *settings, struct brokers *brokers);

/* The part of it in registry.c. `queries` are those of a struct demand. */
void check_registry(json_t *findings, const struct settings *settings, const GPtrArray *queries);

/* The part of it in kafka.c. `topics` are those of a struct demand. */
void check_kafka(json_t *findings, const struct settings *settings, struct brokers *brokers, GTree *topics);
