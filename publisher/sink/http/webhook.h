/* Posts one JSON document and waits for the answer. Any thread. */
#pragma once

#include "base/error.h"

#include <stdint.h>

/* True on a 2xx. Redirects are not followed, and `err` never holds the URL's path, query or password. */
MUST_CHECK bool webhook_post(const char *url, const char *json, int64_t timeout_ms, struct error *err);
