/* Order: all that a stream has in flight is in one series, in its order. A series has one request under way,
 * and is only ever cut into consecutive parts, which go from first to last. Once an event has a verdict other
 * than a delivery, the later ones of its stream are returned unsent. */
#include "sink/http/series.h"

#include "base/reason.h"

enum {
    MAX_BATCH_BYTES = 1000000, /* of a request with several events; many servers take no more by default */
    HTTP_TOO_MANY_REQUESTS = 429,
    HTTP_INTERNAL_ERROR = 500,
    HTTP_UNAVAILABLE = 503,
};

struct series {
    const struct route *route;
    bool has_retries;
    guint events; /* that it began with */
    size_t bytes;
    bool is_abandoned;

    GQueue parts;    /* of what is still to be sent: arrays of deliveries, each for one request */
    GPtrArray *sent; /* the part in the request under way, or NULL */
    struct post *post;
    GString *body;
};

static struct delivery *delivery_at(const GPtrArray *deliveries, guint index)
{
    return deliveries->pdata[index];
}

static GPtrArray *slice(const GPtrArray *deliveries, guint from, guint to)
{
    GPtrArray *part = g_ptr_array_sized_new(to - from);

    while (from < to)
        g_ptr_array_add(part, deliveries->pdata[from++]);
    return part;
}

/* With the comma or bracket before each. */
static size_t weigh(const GPtrArray *deliveries)
{
    size_t bytes = 0;

    for (guint i = 0; i < deliveries->len; i++)
        bytes += delivery_at(deliveries, i)->encoded->value_size + 1;
    return bytes;
}

/* An event that has failed before is likely to again. So it goes alone, in a series that holds up no stream
 * without such an event. Takes over `stream`. */
static void add_stream(GPtrArray *packed, GPtrArray *stream)
{
    const struct delivery *first = delivery_at(stream, 0);
    bool is_retry = first->attempts > 0;
    size_t bytes = weigh(stream);
    struct series *series = NULL;

    for (guint i = 0; first->route->batch && !series && i < packed->len; i++) {
        struct series *open = packed->pdata[i];

        if (open->route == first->route && open->has_retries == is_retry &&
            open->events + stream->len <= (guint)first->route->batch && open->bytes + bytes < MAX_BATCH_BYTES)
            series = open;
    }
    if (!series) {
        series = g_new(struct series, 1);
        *series = (struct series){.route = first->route, .has_retries = is_retry, .body = g_string_new(NULL)};
        g_ptr_array_add(packed, series);
    }
    series->events += stream->len;
    series->bytes += bytes;
    if (is_retry) {
        g_queue_push_tail(&series->parts, slice(stream, 0, 1));
        g_ptr_array_remove_index(stream, 0);
    }
    if (is_retry || !series->parts.tail)
        g_queue_push_tail(&series->parts, stream);
    else
        g_ptr_array_extend_and_steal(series->parts.tail->data, stream);
}

void series_pack(const GPtrArray *run, GPtrArray *packed)
{
    for (guint from = 0, to = 1; from < run->len; to++) {
        if (to < run->len && delivery_at(run, to)->stream_id == delivery_at(run, from)->stream_id)
            continue;
        add_stream(packed, slice(run, from, to));
        from = to;
    }
}

void series_free(void *pointer)
{
    struct series *series = pointer;

    if (!series)
        return;
    post_free(series->post);
    g_clear_pointer(&series->sent, g_ptr_array_unref);
    g_queue_clear_full(&series->parts, (GDestroyNotify)g_ptr_array_unref);
    g_string_free(series->body, TRUE);
    g_free(series);
}

static void finish(struct delivery *delivery, const struct outcome *outcome, const char *reason,
                   GPtrArray *finished)
{
    delivery->verdict = outcome->verdict;
    delivery->reason = g_strdup(reason);
    delivery->status = outcome->status;
    delivery->retry_after_ms = outcome->retry_after_ms;
    delivery->partition = -1;
    delivery->offset = -1;
    g_ptr_array_add(finished, delivery);
}

void series_abandon(struct series *series, enum verdict verdict, const char *reason, GPtrArray *finished)
{
    series->is_abandoned = true;
    for (GPtrArray *part; (part = g_queue_pop_head(&series->parts)); g_ptr_array_unref(part))
        for (guint i = 0; i < part->len; i++)
            finish(delivery_at(part, i), &(struct outcome){.verdict = verdict}, reason, finished);
}

/* What is left of the failed event's stream stands at the front. */
static void return_stream(struct series *series, int64_t stream_id, GPtrArray *finished)
{
    for (GList *link = series->parts.head; link; link = link->next) {
        GPtrArray *part = link->data;

        while (part->len > 0 && delivery_at(part, 0)->stream_id == stream_id)
            finish(g_ptr_array_remove_index(part, 0), &(struct outcome){.verdict = VERDICT_RETURNED},
                   "an earlier event of its stream failed", finished);
    }
}

/* Puts the part back at the front: its first `alone` events, and then the two halves of the rest. */
static void split(struct series *series, const GPtrArray *part, guint alone)
{
    guint middle = (alone + part->len) / 2;

    g_queue_push_head(&series->parts, slice(part, middle, part->len));
    g_queue_push_head(&series->parts, slice(part, alone, middle));
    g_queue_push_head(&series->parts, slice(part, 0, alone));
}

static bool asks_to_wait(const struct outcome *outcome)
{
    return outcome->verdict == VERDICT_FAILED &&
           (outcome->status == HTTP_TOO_MANY_REQUESTS || outcome->status == HTTP_UNAVAILABLE ||
            outcome->retry_after_ms > 0);
}

/* A 500 often means that the receiver cannot handle one of the events. */
static bool is_about_events(const struct outcome *outcome)
{
    return outcome->verdict == VERDICT_REJECTED ||
           (outcome->status == HTTP_INTERNAL_ERROR && outcome->retry_after_ms == 0);
}

/* Attempts: only an event that was alone in its request is charged one. A refused batch is halved. After any
 * other failure the receiver may be down, so one event tries that out, and if it fails too the series ends.
 * A receiver that asks us to wait gets no more of the series at all.
 * Duplicates: an abandoned series starts no request, since a stop might not last until its answer. */
static void conclude(struct series *series, struct outcome outcome, GPtrArray *finished)
{
    g_autoptr(GPtrArray) part = g_steal_pointer(&series->sent);
    g_autofree char *reason = outcome.reason;

    if (part->len > 1 && asks_to_wait(&outcome))
        outcome.verdict = VERDICT_UNAVAILABLE;
    if (part->len > 1 && (outcome.verdict == VERDICT_REJECTED || outcome.verdict == VERDICT_FAILED)) {
        split(series, part, is_about_events(&outcome) ? 0 : 1);
        if (series->is_abandoned)
            series_abandon(series, VERDICT_RETURNED, "its batch failed after a recall", finished);
        return;
    }

    /* The response to a batch may quote any of its events, so it is stored with none. */
    g_autofree char *shared_reason = reason_without_response(reason);

    for (guint i = 0; i < part->len; i++)
        finish(delivery_at(part, i), &outcome, part->len > 1 ? shared_reason : reason, finished);
    if (is_about_events(&outcome))
        return_stream(series, delivery_at(part, 0)->stream_id, finished);
    else if (outcome.verdict != VERDICT_DELIVERED)
        series_abandon(series, VERDICT_RETURNED, "an earlier request to its receiver failed", finished);
}

struct post *series_next(struct series *series, GPtrArray *finished)
{
    g_assert(!series->post && !series->sent);
    while (!series->post && series->parts.head) {
        g_autoptr(GPtrArray) part = g_queue_pop_head(&series->parts);
        struct outcome outcome;

        if (part->len > 1 && weigh(part) >= MAX_BATCH_BYTES) {
            split(series, part, 0);
        } else if (part->len > 0) {
            g_assert(!series->is_abandoned);
            series->sent = g_steal_pointer(&part);
            series->post = request_new(series->sent, series->body, &outcome);
            if (!series->post)
                conclude(series, outcome, finished);
        }
    }
    return series->post;
}

void series_judge(struct series *series, CURLcode result, GPtrArray *finished)
{
    conclude(series, request_judge(series->post, result), finished);
    g_clear_pointer(&series->post, post_free);
}
