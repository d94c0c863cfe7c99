/* Looks up the metadata of many topics in one request, with a client of its own. One thread owns each. */
#pragma once

#include "sink/kafka/client.h"

struct lookup;

/* It has no client until it needs one. */
struct lookup *lookup_new(const struct settings *settings);
void lookup_free(struct lookup *lookup);

/* Makes the next requests ask about `names`, and about few others. With `is_urgent`, it does not reconnect
 * only to be tidy. */
MUST_CHECK bool lookup_prepare(struct lookup *lookup, const GPtrArray *names, bool is_urgent,
                               struct error *err);

/* Waits for the answer, to be freed with rd_kafka_metadata_destroy; NULL with the cause if there is none. */
const struct rd_kafka_metadata *lookup_run(struct lookup *lookup, struct error *err);
