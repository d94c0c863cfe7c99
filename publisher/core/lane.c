#include "core/lane.h"

#include <string.h>
#include <xxhash.h>

/* Stored in rows and in the lanes table, so it must never change. */
static int64_t hash(const char *text, uint64_t seed)
{
    return (int64_t)(XXH3_64bits_withSeed(text, strlen(text), seed) >> 1 | 1);
}

int64_t lane_of_destination(int partition, const char *destination)
{
    return hash(destination, (uint64_t)partition);
}

int64_t lane_of_stream(int64_t destination_lane, const struct event *event)
{
    return event->key ? hash(event->key, (uint64_t)destination_lane)
                      : hash(event->id, ~(uint64_t)destination_lane);
}
