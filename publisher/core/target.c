#include "core/target.h"

enum {
    FAILURES_TO_DOUBT = 3,
    FIRST_WAIT_MS = 100,
    MAX_WAIT_MS = 5000,
    CAREFUL_MS = 3000,
    STALL_MS = 2000,
    REMEMBER_MS = 60000,
    HTTP_IN_FLIGHT = 128,
    HTTP_ROWS = 1024,
};

struct target *target_new(const char *name, bool is_http)
{
    struct target *target = g_new0(struct target, 1);

    target->name = g_strdup(name);
    target->is_http = is_http;
    return target;
}

void target_free(void *pointer)
{
    struct target *target = pointer;

    g_free(target->name);
    g_free(target->cause);
    g_free(target);
}

void target_set_cause(struct target *target, const char *cause)
{
    g_free(target->cause);
    target->cause = g_strdup(cause);
}

bool target_is_doubted(const struct target *target)
{
    return target->failures >= FAILURES_TO_DOUBT;
}

static void count_failure(struct target *target, const struct delivery *delivery, int64_t max_wait_ms,
                          int64_t now_ms)
{
    /* Requests that failed together are one failure. */
    if (now_ms >= target->waiting_until_ms)
        target->failures++;
    if (delivery->verdict == VERDICT_UNAVAILABLE || delivery->retry_after_ms > 0)
        target->failures = MAX(target->failures, FAILURES_TO_DOUBT);
    if (!target_is_doubted(target))
        return;
    int64_t wait_ms = (int64_t)FIRST_WAIT_MS << MIN(target->failures - FAILURES_TO_DOUBT, 10);

    wait_ms = MAX(MIN(wait_ms, MIN(max_wait_ms, MAX_WAIT_MS)), delivery->retry_after_ms);
    target->waiting_until_ms = MAX(target->waiting_until_ms, now_ms + wait_ms);
    target->answered = false;
    target_set_cause(target, delivery->reason);
}

void target_observe(struct target *target, const struct row *row, int64_t max_wait_ms, int64_t now_ms)
{
    switch (row->delivery.verdict) {
    case VERDICT_DELIVERED:
    case VERDICT_REJECTED:
        target->answered = true;
        target->failures = 0;
        break;
    case VERDICT_SUSPECT:
        target->careful_until_ms = now_ms + CAREFUL_MS;
        break;
    case VERDICT_UNANSWERED:
        /* An event that has failed before says nothing new about a destination in good standing. */
        if (row->attempts == 0 || !target->answered || row->delivery.retry_after_ms > 0)
            count_failure(target, &row->delivery, max_wait_ms, now_ms);
        break;
    case VERDICT_UNAVAILABLE:
        count_failure(target, &row->delivery, max_wait_ms, now_ms);
        break;
    default:
        break;
    }
}

bool target_is_slow(const struct target *target, int64_t now_ms)
{
    const struct row *oldest = target->rows.head ? target->rows.head->data : NULL;

    return target->is_http || (oldest && now_ms - oldest->admitted_ms >= STALL_MS);
}

bool target_is_waiting(const struct target *target, int64_t now_ms)
{
    return !target->open || now_ms < target->waiting_until_ms;
}

int target_room(const struct target *target, int64_t now_ms)
{
    if (target_is_waiting(target, now_ms))
        return 0;
    if (target_is_doubted(target))
        return target->rows.length == 0;
    if (target->is_http)
        return MAX(HTTP_ROWS - (int)target->rows.length, 0);
    return target_is_slow(target, now_ms) ? 0 : G_MAXINT;
}

int target_max_in_flight(const struct target *target)
{
    if (target_is_doubted(target))
        return 1;
    if (!target->is_http)
        return G_MAXINT;
    return target->answered ? HTTP_IN_FLIGHT : FAILURES_TO_DOUBT;
}

bool target_is_forgettable(const struct target *target, int64_t now_ms)
{
    bool remembers = target->is_http || now_ms < target->careful_until_ms ||
                     (target->failures > 0 && now_ms < target->waiting_until_ms + REMEMBER_MS);

    return target->rows.length == 0 && !remembers;
}
