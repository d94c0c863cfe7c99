/* The HTTP sink, and what commands and alarms need of HTTP. Any thread. */
#pragma once

#include "base/waker.h"
#include "relay/sink.h"

/* Delivers the deliveries of HTTP routes by POST, from a thread that starts with the first of them. */
struct sink *http_sink_open(struct waker *waker);

/* The token as it is now, to be freed with g_free. The route must have `bearer` or `bearer_file`. */
char *bearer_read(const struct route *route, struct error *err);

/* Whether a route may have this "name=value" in `headers`, or this name in `pass_headers`. */
bool http_may_fix_header(const char *pair);
bool http_may_pass_header(const char *name);

/* Posts one JSON document and waits for the answer; true on a 2xx. Redirects are not followed, and `err`
 * never holds the URL's path, query or password. */
MUST_CHECK bool webhook_post(const char *url, const char *json, int64_t timeout_ms, struct error *err);
