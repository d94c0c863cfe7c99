/* Delivers the deliveries of HTTP routes by POST, from a thread that starts with the first of them. */
#pragma once

#include "base/waker.h"
#include "relay/sink.h"

struct sink *http_sink_open(struct waker *waker);
