#include "tracing/tracer.h"

#include "base/clock.h"
#include "base/thread.h"
#include "base/waker.h"
#include "sink/http/collector.h"
#include "tracing/span.h"

#include <string.h>
#include <xxhash.h>

enum {
    LAST_SPANS_MS = 1000,
    FIRST_RETRY_MS = 250,
    MAX_RETRY_MS = 5000,
    QUIET_MS = 600000, /* after which the same trouble is news again */
};

struct tracer {
    const struct tracing_settings *settings;
    struct ledger *ledger;
    uint64_t seed;
    _Atomic uint64_t drawn;     /* ids */
    _Atomic int64_t lost_ms;    /* when spans were last dropped */
    _Atomic int64_t stop_by_ms; /* INT64_MAX until the stop */
    struct waker waker;
    pthread_t thread;

    GMutex lock;  /* guards the queue; it is never held during I/O */
    GQueue queue; /* of GString */

    /* The thread's own. */
    struct collector *collector;
    bool is_failing;
    bool is_logged; /* that it fails */
    int64_t failed_ms;
};

static void span_free(void *span)
{
    g_string_free(span, TRUE);
}

static void drop(struct tracer *tracer, guint count, const char *why)
{
    int64_t now_ms = clock_ms();

    tracer->ledger->dropped_spans += count;
    if (now_ms - atomic_exchange(&tracer->lost_ms, now_ms) >= QUIET_MS)
        log_warning(
            "spans are dropped, as %s; outbox_dropped_spans_total counts them, and no event is affected",
            why);
}

static uint64_t draw_id(struct tracer *tracer)
{
    uint64_t number = tracer->drawn++;

    return XXH3_64bits_withSeed(&number, sizeof number, tracer->seed) ?: 1;
}

/* Publishing never waits for the collector: a span that finds the queue full is dropped. */
void tracer_record(struct tracer *tracer, const char *outbox, const struct delivery *delivery,
                   const char *failure)
{
    if (!delivery->event.headers || !strstr(delivery->event.headers, "traceparent"))
        return;
    GString *span =
        span_encode(&(struct span){draw_id(tracer), outbox, failure, g_get_real_time()}, delivery);

    if (!span)
        return;
    g_mutex_lock(&tracer->lock);
    int64_t place = tracer->queue.length + 1;

    if (place <= tracer->settings->queue_size)
        g_queue_push_tail(&tracer->queue, g_steal_pointer(&span));
    g_assert(tracer->queue.length <= tracer->settings->queue_size);
    g_mutex_unlock(&tracer->lock);
    if (span) {
        span_free(span);
        drop(tracer, 1, "the queue for the collector is full");
    } else if (place == tracer->settings->batch_size) {
        waker_wake(&tracer->waker);
    }
}

static bool is_stopping(const struct tracer *tracer)
{
    return tracer->stop_by_ms != INT64_MAX;
}

static guint count_queued(struct tracer *tracer)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tracer->lock);

    return tracer->queue.length;
}

static void await_batch(struct tracer *tracer)
{
    int64_t due_ms = clock_ms() + tracer->settings->delay_ms;

    while (!is_stopping(tracer) && clock_ms() < due_ms && count_queued(tracer) < tracer->settings->batch_size)
        waker_sleep(&tracer->waker, due_ms - clock_ms());
}

static GPtrArray *take_batch(struct tracer *tracer)
{
    GPtrArray *batch = g_ptr_array_new_with_free_func(span_free);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&tracer->lock);

    while (batch->len < tracer->settings->batch_size && tracer->queue.length > 0)
        g_ptr_array_add(batch, g_queue_pop_head(&tracer->queue));
    return batch;
}

/* An overloaded collector refuses every other request, and that is one trouble too. */
static void note_answer(struct tracer *tracer, const struct error *failure)
{
    if (failure && clock_ms() - tracer->failed_ms >= QUIET_MS) {
        log_warning("cannot send spans to the collector: %s", failure->message);
        tracer->is_logged = true;
    } else if (!failure && tracer->is_logged) {
        log_info("the collector takes spans again");
        tracer->is_logged = false;
    }
    if (failure)
        tracer->failed_ms = clock_ms();
    tracer->is_failing = failure != NULL;
}

/* A stop waits LAST_SPANS_MS at most, and not at all for a collector whose last request has failed. */
static bool is_given_up(void *context)
{
    const struct tracer *tracer = context;

    return is_stopping(tracer) && (tracer->is_failing || clock_ms() >= tracer->stop_by_ms);
}

static bool export(struct tracer *tracer, const GPtrArray *batch)
{
    g_autoptr(GString) body = span_request(tracer->settings, batch);
    int64_t until_ms = clock_ms() + tracer->settings->export_timeout_ms;

    for (int64_t backoff_ms = FIRST_RETRY_MS; !is_given_up(tracer);
         backoff_ms = MIN(2 * backoff_ms, MAX_RETRY_MS)) {
        int64_t retry_after_ms = 0;
        struct error err;
        bool is_taken = collector_post(tracer->collector, body, until_ms, &retry_after_ms, &err);
        int64_t retry_ms =
            clock_ms() + MAX(retry_after_ms, (int64_t)((double)backoff_ms * g_random_double_range(0.5, 1)));

        note_answer(tracer, is_taken ? NULL : &err);
        if (is_taken || err.kind != ERROR_UNAVAILABLE)
            return is_taken;
        while (!is_stopping(tracer) && clock_ms() < MIN(retry_ms, until_ms))
            waker_sleep(&tracer->waker, MIN(retry_ms, until_ms) - clock_ms());
        if (clock_ms() >= until_ms)
            break;
    }
    return false;
}

static void run(void *argument)
{
    struct tracer *tracer = argument;

    while (!is_stopping(tracer) || count_queued(tracer) > 0) {
        await_batch(tracer);
        g_autoptr(GPtrArray) batch = take_batch(tracer);

        if (batch->len == 0)
            continue;
        if (export(tracer, batch))
            tracer->ledger->exported_spans += batch->len;
        else
            drop(tracer, batch->len, "the collector did not take them");
    }
}

struct tracer *tracer_start(const struct tracing_settings *tracing, struct ledger *ledger)
{
    if (!tracing->url)
        return NULL;
    struct tracer *tracer = g_new(struct tracer, 1);

    *tracer = (struct tracer){.settings = tracing,
                              .ledger = ledger,
                              .seed = (uint64_t)g_random_int() << 32 | g_random_int(),
                              .lost_ms = -QUIET_MS,
                              .failed_ms = -QUIET_MS,
                              .stop_by_ms = INT64_MAX};
    waker_init(&tracer->waker);
    tracer->collector = collector_new(tracing, is_given_up, tracer);
    tracer->thread = thread_start("tracer", run, tracer);
    return tracer;
}

void tracer_stop(struct tracer *tracer)
{
    if (!tracer)
        return;
    tracer->stop_by_ms = clock_ms() + LAST_SPANS_MS;
    waker_wake(&tracer->waker);
    pthread_join(tracer->thread, NULL);
    g_assert(tracer->queue.length == 0);
    collector_free(tracer->collector);
    waker_destroy(&tracer->waker);
    g_mutex_clear(&tracer->lock);
    g_free(tracer);
}
