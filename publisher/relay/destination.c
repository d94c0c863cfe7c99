#include "relay/destination.h"

enum {
    FAILURES_TO_DOUBT = 3,
    FIRST_WAIT_MS = 100,
    ANSWERED_WAIT_MS = 250, /* between first attempts, at a receiver that at least answers */
    MAX_WAIT_MS = 5000,
    MIXED_MS = 2000,
    SINGLE_MS = 3000,
    SLOW_MS = 2000,
    REMEMBER_MS = 10000,
    HTTP_IN_FLIGHT = 128,
    HTTP_IN_MEMORY = 1024,
    HTTP_BATCHES_IN_MEMORY = 8,
    HTTP_INTERNAL_ERROR = 500,
};

struct destination *destination_new(const char *name, bool is_http)
{
    struct destination *destination = g_new0(struct destination, 1);

    destination->name = g_strdup(name);
    destination->is_http = is_http;
    destination->batch = 1;
    return destination;
}

void destination_free(void *pointer)
{
    struct destination *destination = pointer;

    g_free(destination->name);
    g_free(destination->cause);
    g_free(destination);
}

void destination_set_readiness(struct destination *destination, enum readiness readiness,
                               const struct error *why)
{
    destination->readiness = readiness;
    if (readiness != READINESS_UNAVAILABLE)
        return;
    g_autofree char *before = destination->cause;

    destination->cause = error_text(why);
    destination->is_told &= g_strcmp0(before, destination->cause) == 0;
}

bool destination_is_doubted(const struct destination *destination)
{
    return destination->failures >= FAILURES_TO_DOUBT;
}

bool destination_takes_only_probes(const struct destination *destination, bool of_retries)
{
    return destination_is_doubted(destination) && (of_retries || !destination->blames_events);
}

const char *destination_cause(const struct destination *destination)
{
    bool is_at_fault = destination->readiness == READINESS_UNAVAILABLE || destination_is_doubted(destination);

    return is_at_fault ? destination->cause : NULL;
}

static void count_failure(struct destination *destination, const struct delivery *delivery,
                          int64_t max_wait_ms, int64_t now_ms)
{
    /* Requests that failed together are one failure. */
    if (now_ms >= destination->next_probe_ms)
        destination->failures++;
    if (delivery->verdict == VERDICT_UNAVAILABLE || delivery->retry_after_ms > 0)
        destination->failures = MAX(destination->failures, FAILURES_TO_DOUBT);
    if (!destination_is_doubted(destination))
        return;
    int64_t doubled_ms = (int64_t)FIRST_WAIT_MS << MIN(destination->failures - FAILURES_TO_DOUBT, 10);
    int64_t retry_wait_ms = MIN(doubled_ms, MIN(max_wait_ms, MAX_WAIT_MS));
    int64_t wait_ms = delivery->status ? MIN(retry_wait_ms, ANSWERED_WAIT_MS) : retry_wait_ms;

    destination->blames_events = delivery->status == HTTP_INTERNAL_ERROR && delivery->retry_after_ms == 0 &&
                                 delivery->attempts < delivery->route->max_attempts - 1;
    if (!destination->blames_events)
        destination->next_probe_ms =
            MAX(destination->next_probe_ms, now_ms + MAX(wait_ms, delivery->retry_after_ms));
    destination->next_retry_ms = now_ms + retry_wait_ms;
    destination->has_answered = false;
    g_free(destination->cause);
    destination->cause = g_strdup(delivery->reason);
}

static void count_success(struct destination *destination, int64_t now_ms)
{
    if (destination_is_doubted(destination) || now_ms < destination->mixed_until_ms)
        destination->mixed_until_ms = now_ms + MIXED_MS;
    destination->has_answered = true;
    destination->is_told = false;
    destination->failures = 0;
}

static bool says_nothing_new(const struct destination *destination, const struct delivery *delivery,
                             int64_t now_ms)
{
    bool is_expected = delivery->attempts > 0 || (delivery->status && now_ms < destination->mixed_until_ms);

    return is_expected && destination->has_answered && delivery->retry_after_ms == 0;
}

static void learn_refusal(struct destination *destination, const struct delivery *delivery, int64_t now_ms)
{
    if (now_ms >= destination->single_until_ms)
        return;
    if (!destination->refused_size || delivery->size < destination->refused_size)
        destination->refused_size = delivery->size;
    if (delivery->attempts == 0)
        destination->single_until_ms = now_ms + SINGLE_MS;
}

void destination_observe(struct destination *destination, const struct delivery *delivery,
                         int64_t max_wait_ms, int64_t now_ms)
{
    switch (delivery->verdict) {
    case VERDICT_REJECTED:
        learn_refusal(destination, delivery, now_ms);
        count_success(destination, now_ms);
        break;
    case VERDICT_DELIVERED:
        count_success(destination, now_ms);
        break;
    case VERDICT_SUSPECT:
        destination->single_until_ms = now_ms + SINGLE_MS;
        destination->refused_size = 0;
        break;
    case VERDICT_FAILED:
        if (!says_nothing_new(destination, delivery, now_ms))
            count_failure(destination, delivery, max_wait_ms, now_ms);
        break;
    case VERDICT_UNAVAILABLE:
        count_failure(destination, delivery, max_wait_ms, now_ms);
        break;
    default:
        break;
    }
}

bool destination_is_closed(const struct destination *destination, int64_t now_ms)
{
    return destination->readiness == READINESS_UNAVAILABLE || now_ms < destination->next_probe_ms;
}

bool destination_is_slow(const struct destination *destination, int64_t now_ms)
{
    const struct delivery *oldest = destination->deliveries.head ? destination->deliveries.head->data : NULL;

    return destination->is_http || (oldest && now_ms - oldest->admitted_ms >= SLOW_MS);
}

bool destination_is_mixed(const struct destination *destination, int64_t now_ms)
{
    return now_ms < MAX(destination->mixed_until_ms, destination->single_until_ms);
}

/* A broker refuses a record batch or a transaction as a whole. So events that may be refused go singly, where
 * the fault is known to be their own, and take no others with them. */
enum sink_kind destination_choose_sink(const struct destination *destination, const struct delivery *delivery,
                                       int64_t now_ms)
{
    if (destination->is_http)
        return SINK_HTTP;
    bool is_like_refused =
        now_ms < destination->single_until_ms && delivery->size >= destination->refused_size / 2;

    return delivery->attempts > 0 || is_like_refused || destination_is_doubted(destination)
               ? SINK_KAFKA_SINGLE
               : SINK_KAFKA;
}

int destination_room(const struct destination *destination, bool for_retries, int64_t now_ms)
{
    if (destination_is_closed(destination, now_ms))
        return 0;
    if (destination_takes_only_probes(destination, for_retries))
        return destination->deliveries.length == 0 && (!for_retries || now_ms >= destination->next_retry_ms);
    if (destination->is_http)
        return MAX(MAX(HTTP_IN_MEMORY, HTTP_BATCHES_IN_MEMORY * destination->batch) -
                       (int)destination->deliveries.length,
                   0);
    return destination_is_slow(destination, now_ms) ? 0 : G_MAXINT;
}

int destination_max_in_flight(const struct destination *destination)
{
    if (destination_takes_only_probes(destination, false))
        return 1;
    if (!destination->is_http)
        return G_MAXINT;
    return destination->batch *
           (destination->has_answered || destination->blames_events ? HTTP_IN_FLIGHT : FAILURES_TO_DOUBT);
}

bool destination_is_forgettable(const struct destination *destination, int64_t now_ms)
{
    return destination->users == 0 && !destination->is_http &&
           now_ms >= MAX(destination->asked_ms, destination->next_probe_ms) + REMEMBER_MS;
}
