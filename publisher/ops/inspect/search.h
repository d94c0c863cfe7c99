/* Looks for events in a topic, and says why those that are not there may be gone. Only for ops/, on the
 * thread that owns the reader. */
#pragma once

#include "sink/kafka/reader.h"

#include <jansson.h>

enum finding {
    FINDING_NONE,
    FINDING_PRESENT,
    FINDING_MISSING,
    FINDING_EXPIRED,
    FINDING_COMPACTED,
    FINDING_UNKNOWN,
    FINDING_DROPPED, /* it was not to be sent, so no search finds this */
};

struct sought {
    char *id;
    char *destination; /* which is not the topic, if it was dead-lettered */
    GBytes *key;       /* as it is sent; NULL if it has none */
    bool is_erased;
    int64_t earliest_ms; /* it was sent, if at all, between these times */
    int64_t latest_ms;
    int32_t partition; /* as stored, or -1; once it is present, where it was found */
    int64_t offset;

    enum finding finding;
    const char *evidence; /* a constant phrase, unless it is present */

    bool offset_is_taken; /* another record stands at the stored offset */
    bool offset_is_past_end;
};

/* From a row with id and key, one of its deliveries, and the two times in RFC 3339; a NULL `latest` is now.
 */
struct sought *sought_new(const struct settings *settings, const json_t *row, const json_t *delivery,
                          const char *earliest, const char *latest);
void sought_free(void *sought);

struct search {
    struct reader *reader;
    const char *topic;
    struct topic_facts facts;
    GPtrArray *sought;           /* of struct sought */
    int64_t margin_ms;           /* how far the producers' clocks may be from the database's */
    int64_t deadline_ms;         /* on clock_ms, after which the rest is unknown; 0 is none */
    void (*tick)(void *context); /* called now and then during a long read; may be NULL */
    void *context;
};

/* Reads only the stored offsets. Events that are not there are left without a finding, unless they expired.
 */
MUST_CHECK bool search_offsets(const struct search *search, struct error *err);

/* After search_offsets: reads the topic from the earliest event's time on, and gives every event a finding.
 */
MUST_CHECK bool search_topic(const struct search *search, struct error *err);
