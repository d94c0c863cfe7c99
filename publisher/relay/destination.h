/* What a relay knows of a topic or an HTTP route: whether it takes events, and how many. Pure.
 *
 * A destination is doubted after some failures in a row. It then gets one event at a time, a probe, with
 * waits between, until it takes one. So an outage costs few attempts. But an answer of 500 may be about its
 * event alone, and only trying the others can show that, so those still get their first attempts. */
#pragma once

#include "relay/sink.h"

struct destination {
    char *name;
    bool is_http;
    int batch;         /* the most events in one HTTP request */
    int users;         /* the streams and deliveries in memory that point to it */
    GQueue deliveries; /* those without a final verdict, oldest first */
    int64_t bytes;     /* of those */
    int in_flight;

    enum readiness readiness; /* by its sink and the pauses, when last asked */
    unsigned asked_in;        /* the relay's round */
    int64_t asked_ms;
    char *cause;  /* why it is unavailable or doubted */
    bool is_told; /* the host knows that events wait for it */

    bool has_answered;      /* since it was last doubted */
    bool blames_events;     /* its last failure was such a 500, and the event had attempts to spare */
    int failures;           /* in a row, that may be its fault */
    int64_t next_probe_ms;  /* it gets nothing before */
    int64_t next_retry_ms;  /* while it is doubted, it gets only first attempts before */
    int64_t mixed_until_ms; /* until then its error answers are blamed on their events alone */
    unsigned reads;         /* of its waiting events */

    int64_t single_until_ms; /* it has refused a record batch, so until then events go singly... */
    int64_t refused_size;    /* ...but for those much smaller than this, the least that it refused; or 0 */
};

struct destination *destination_new(const char *name, bool is_http);
void destination_free(void *destination);

/* `why` counts only if it is unavailable. */
void destination_set_readiness(struct destination *destination, enum readiness readiness,
                               const struct error *why);

/* Learns from a delivery's verdict. */
void destination_observe(struct destination *destination, const struct delivery *delivery,
                         int64_t max_wait_ms, int64_t now_ms);

bool destination_is_doubted(const struct destination *destination);
bool destination_takes_only_probes(const struct destination *destination, bool of_retries);

/* Why its events wait, if that is its fault; else NULL. */
const char *destination_cause(const struct destination *destination);

/* Whether it must get nothing now, and its events should leave memory. */
bool destination_is_closed(const struct destination *destination, int64_t now_ms);

/* Slow: its events may stay long, so they must not use up the others' memory. */
bool destination_is_slow(const struct destination *destination, int64_t now_ms);

/* Whether it takes some events and refuses others, so that good ones may be waiting behind many bad ones. */
bool destination_is_mixed(const struct destination *destination, int64_t now_ms);

enum sink_kind destination_choose_sink(const struct destination *destination, const struct delivery *delivery,
                                       int64_t now_ms);

/* How many more events it may have in memory, and how many in flight. */
int destination_room(const struct destination *destination, bool for_retries, int64_t now_ms);
int destination_max_in_flight(const struct destination *destination);

bool destination_is_forgettable(const struct destination *destination, int64_t now_ms);
