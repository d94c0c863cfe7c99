#include "core/streams.h"

#include "core/lane.h"
#include "relay/retry.h"

struct stream {
    int64_t lane;
    GQueue rows;
    GList *unsent; /* the first such link of `rows` */
    int in_flight;
    enum way way;       /* of what is in flight */
    unsigned proven_by; /* the life of the main producer that last got one of its events through */
    bool stopped;
    GList runnable_link; /* its data is NULL unless it is queued */
};

struct dispatch {
    bool (*accepts)(void *context, enum way way);
    void *context;
    bool asked[WAY_COUNT];
    bool accepted[WAY_COUNT];
    int64_t now_ms;
};

static void make_runnable(struct flow *flow, struct stream *stream)
{
    if (stream->runnable_link.data)
        return;
    stream->runnable_link.data = stream;
    g_queue_push_tail_link(&flow->runnable, &stream->runnable_link);
}

int streams_room(const struct flow *flow, const struct target *target, int64_t lane)
{
    if (!target->is_http)
        return G_MAXINT;
    const struct stream *stream = g_hash_table_lookup(flow->streams, &lane);

    return flow->http_stream_rows - (stream ? (int)stream->rows.length : 0);
}

void streams_append(struct flow *flow, struct row *row, int64_t lane, int64_t now_ms)
{
    struct stream *stream = g_hash_table_lookup(flow->streams, &lane);

    if (!stream) {
        stream = g_new0(struct stream, 1);
        stream->lane = lane;
        g_hash_table_add(flow->streams, stream);
    }
    row->stream = stream;
    row->admitted_ms = now_ms;
    row->stream_link.data = row->target_link.data = row;
    g_queue_push_tail_link(&stream->rows, &row->stream_link);
    g_queue_push_tail_link(&row->target->rows, &row->target_link);
    row->target->bytes += row->size;
    if (!stream->unsent)
        stream->unsent = &row->stream_link;
    make_runnable(flow, stream);
}

static struct row *take_first(struct stream *stream)
{
    struct row *row = g_queue_pop_head_link(&stream->rows)->data;

    g_queue_unlink(&row->target->rows, &row->target_link);
    row->target->bytes -= row->size;
    row->stream = NULL;
    return row;
}

/* Costs the row an attempt, and makes its stream wait for the next one or for an operator. */
static void charge(struct flow *flow, struct row *row, int64_t lane)
{
    const struct route *route = row->delivery.route;
    struct lane_change *change = NULL;

    row->charged = true;
    row->attempts = (int)MIN((int64_t)row->attempts + 1, G_MAXINT);
    if (row->attempts < route->max_attempts) {
        change = flow_park(flow, row, lane, true);
        change->delay_ms =
            MAX(retry_delay_ms(&flow->settings->retry, row->attempts, g_rand_double(flow->random)),
                row->delivery.retry_after_ms);
    } else {
        flow_park(flow, row, LANE_FAILED, true);
        if (!row->delivery.event.key || route->on_failure != ON_FAILURE_HOLD)
            return;
        change = flow_change_lane(flow, row, lane, true);
        change->held = true;
        change->held_by = row->seq;
    }
    g_free(change->cause);
    change->cause = g_strdup(row->delivery.reason);
}

/* Parks all that is left of a stopped stream. It goes in front of whatever the stream has in the table. */
static void settle(struct flow *flow, struct stream *stream)
{
    const struct row *first = stream->rows.head->data;
    bool at_fault =
        first->delivery.verdict == VERDICT_REJECTED || first->delivery.verdict == VERDICT_UNANSWERED;
    bool own_lane =
        at_fault || first->lane == stream->lane || partition_lane_is_closed(first->partition, stream->lane);
    int64_t lane =
        own_lane ? stream->lane : lane_of_destination(first->partition->number, first->target->name);

    if (at_fault)
        charge(flow, take_first(stream), lane);
    while (stream->rows.head)
        flow_park(flow, take_first(stream), lane, own_lane);
}

static enum way choose_way(const struct row *row, int64_t now_ms)
{
    if (row->delivery.route->url)
        return WAY_HTTP;
    bool suspect =
        row->attempts > 0 || now_ms < row->target->careful_until_ms || target_is_doubted(row->target);
    return suspect ? WAY_CAREFUL : WAY_MAIN;
}

/* Whether a failure of the rows in flight would be sure to keep the next one out too. A transaction sees to
 * that; a gapless producer only does once the broker knows it on the stream's partition. */
static bool may_follow(const struct flow *flow, const struct stream *stream, enum way way)
{
    return way == WAY_MAIN && stream->way == WAY_MAIN &&
           (flow->settings->publisher.delivery == DELIVERY_EXACTLY_ONCE ||
            stream->proven_by == flow->producer);
}

/* A transaction fails as a whole, so only one with a single destination can show which is at fault. */
static bool may_join(const struct flow *flow, const GPtrArray *ready, const struct row *row, enum way way)
{
    return way != WAY_CAREFUL || flow->settings->publisher.delivery != DELIVERY_EXACTLY_ONCE ||
           ready->len == 0 || ((const struct row *)ready->pdata[0])->target == row->target;
}

static bool way_accepts(struct dispatch *dispatch, enum way way)
{
    if (!dispatch->asked[way])
        dispatch->accepted[way] = dispatch->accepts(dispatch->context, way);
    dispatch->asked[way] = true;
    return dispatch->accepted[way];
}

/* Returns whether the stream waits for something other than its own reports. */
static bool advance(struct flow *flow, struct stream *stream, struct dispatch *dispatch, GPtrArray *ready[])
{
    while (stream->unsent && !stream->stopped) {
        struct row *row = stream->unsent->data;
        enum way way = choose_way(row, dispatch->now_ms);

        if (row->delivery.verdict != VERDICT_NONE || row->partition->stopped ||
            target_is_waiting(row->target, dispatch->now_ms)) {
            stream->stopped = true;
        } else if (stream->in_flight > 0 && !may_follow(flow, stream, way)) {
            break;
        } else if (row->target->in_flight >= target_max_in_flight(row->target) ||
                   !may_join(flow, ready[way], row, way) || !way_accepts(dispatch, way)) {
            return true;
        } else {
            stream->unsent = stream->unsent->next;
            stream->way = way;
            stream->in_flight++;
            row->target->in_flight++;
            g_ptr_array_add(ready[way], row);
        }
    }
    return false;
}

void streams_dispatch(struct flow *flow, bool (*accepts)(void *context, enum way way), void *context,
                      GPtrArray *ready[WAY_COUNT], int64_t now_ms)
{
    struct dispatch dispatch = {.accepts = accepts, .context = context, .now_ms = now_ms};

    for (guint left = flow->runnable.length; left > 0; left--) {
        struct stream *stream = g_queue_pop_head_link(&flow->runnable)->data;

        stream->runnable_link.data = NULL;
        if (advance(flow, stream, &dispatch, ready))
            make_runnable(flow, stream);
        if (stream->stopped && stream->in_flight == 0 && stream->rows.head)
            settle(flow, stream);
        if (!stream->rows.head)
            g_hash_table_remove(flow->streams, stream);
    }
}

void streams_refile(struct flow *flow)
{
    g_ptr_array_set_size(flow->refiled, 0);
    for (guint i = 0; i < flow->lane_changes->len; i++) {
        const struct lane_change *change = flow->lane_changes->pdata[i];
        const struct stream *stream =
            change->is_stream ? g_hash_table_lookup(flow->streams, &change->id) : NULL;

        for (const GList *link = stream ? stream->rows.head : NULL; link; link = link->next) {
            struct row *row = link->data;

            row->next_lane = stream->lane;
            if (row->lane != stream->lane)
                g_ptr_array_add(flow->refiled, row);
        }
    }
}

void streams_report(struct flow *flow, struct row *row, int64_t now_ms)
{
    struct stream *stream = row->stream;

    stream->in_flight--;
    row->target->in_flight--;
    row->reported = true;
    target_observe(row->target, row, flow->settings->retry.max_backoff_ms, now_ms);
    if (row->delivery.verdict != VERDICT_DELIVERED)
        stream->stopped = true;
    else if (stream->way == WAY_MAIN)
        stream->proven_by = flow->producer;

    /* Only an unbroken run counts: an event that got through after a failed one is sent again behind it. */
    for (const struct row *first; (first = g_queue_peek_head(&stream->rows));) {
        if (!first->reported || first->delivery.verdict != VERDICT_DELIVERED)
            break;
        g_ptr_array_add(flow->delivered, take_first(stream));
    }
    if (stream->in_flight == 0 || stream->unsent)
        make_runnable(flow, stream);
}
