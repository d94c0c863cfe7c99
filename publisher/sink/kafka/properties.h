/* Asks librdkafka whether it takes the user's properties. Any thread. */
#pragma once

#include "base/error.h"

/* `properties` are "name=value" and end with NULL. On failure `*culprit` is the name, to be freed with
 * g_free. */
MUST_CHECK bool kafka_properties_check(char *const *properties, char **culprit, struct error *err);
