/* Makes librdkafka clients from the settings. Only for sink/, as it shows librdkafka. Any thread. */
#pragma once

#include "base/settings.h"

#include <librdkafka/rdkafka.h>

/* A configuration with, in rising precedence: our defaults, the user's properties, and `fixed`, which holds
 * names and values in turn and ends with NULL. librdkafka's log goes to ours, at the debug level. */
rd_kafka_conf_t *kafka_configure(const struct settings *settings, const char *const *fixed,
                                 struct error *err);

/* Takes over `conf`; a NULL `conf` gives NULL and leaves `err` alone. */
rd_kafka_t *kafka_client_open(rd_kafka_type_t type, rd_kafka_conf_t *conf, struct error *err);

/* Replaces the hint if the broker's `complaint` may be due to this version of librdkafka. */
void kafka_explain_refused_login(const char *complaint, struct error *err);

/* True if there is no `error`; else it is freed, and `err` says that we could not do `what`. */
bool kafka_succeeded(rd_kafka_error_t *error, const char *what, struct error *err);
