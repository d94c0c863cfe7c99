/* What a worker sends parcels through. Each worker has its own sinks, and only its thread calls them.
 * Every parcel that goes in comes back exactly once, from `collect`, with a verdict. */
#pragma once

#include "base/waker.h"
#include "core/parcel.h"

struct sink {
    /* Never blocks. The worker decides what may be in flight together, so as to keep order. */
    void (*send)(struct sink *sink, struct parcel *parcel);

    /* Never blocks. Appends the finished parcels; the sink's waker is woken whenever there are some. */
    void (*collect)(struct sink *sink, GPtrArray *finished);

    /* Has the parcels that have not left yet come back as VERDICT_RETURNED, without waiting for them. */
    void (*recall)(struct sink *sink);

    /* Gives up whatever is in flight, soon. It touches no parcel afterwards, and reports none. */
    void (*close)(struct sink *sink);
};
