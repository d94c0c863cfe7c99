/* What one request gave for each of several outboxes, as an array of reports. A report is the result for one
 * outbox, with its name as `outbox`; or {outbox, failure: {error, hint}}. Any one thread. */
#pragma once

#include "base/error.h"

#include <jansson.h>

/* `result` is NULL after the failure `err`. */
void several_add(json_t *reports, const char *outbox, json_t *result, const struct error *err);

/* {outboxes: [...]}, by name. */
json_t *several_wrap(const json_t *reports);
