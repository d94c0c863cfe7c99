/* Tests the servers against the settings, and changes nothing on them. Any one thread. */
#pragma once

#include "base/settings.h"
#include "ops/check/findings.h"

/* The database, its schema and grants, the HTTP routes, the brokers and the topics. */
void check_servers(json_t *findings, const struct settings *settings);

/* The part of it in kafka.c. The keys of `topics` are those that events are bound for. */
void check_kafka(json_t *findings, const struct settings *settings, GTree *topics);
