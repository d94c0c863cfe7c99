/* Delivers the parcels of HTTP routes by POST. */
#pragma once

#include "sink/sink.h"

/* The worker keeps at most one parcel of a stream, and this many of a destination, in the sink. */
enum {
    HTTP_MAX_IN_FLIGHT = 128
};

struct sink *http_sink_open(struct waker *waker);
