/* Delivers the parcels of HTTP routes by POST, from a thread that starts with the first of them. */
#pragma once

#include "sink/sink.h"

struct sink *http_sink_open(struct waker *waker);
