/* The part of a check that asks the brokers. Any one thread. */
#pragma once

#include "base/settings.h"
#include "ops/check/findings.h"

/* `topics` has names as its keys. */
void check_kafka(json_t *findings, const struct settings *settings, GTree *topics);
