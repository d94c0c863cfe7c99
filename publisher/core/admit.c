#include "core/admit.h"

#include "core/lane.h"
#include "core/streams.h"
#include "relay/route.h"

static void reject(struct row *row, char *reason)
{
    row->delivery.verdict = VERDICT_REJECTED;
    row->delivery.reason = reason;
}

/* Finds the faults that need no broker, so that they disturb no producer. */
static void inspect(struct flow *flow, struct row *row)
{
    const struct delivery *delivery = &row->delivery;
    struct error err;

    if (row->oversize)
        reject(row, g_strdup_printf("the event is too large: %" G_GINT64_FORMAT " bytes, and "
                                    "publisher.max_event_size is %" G_GINT64_FORMAT,
                                    row->oversize, flow->settings->publisher.max_event_bytes));
    else if (!delivery->route->url && row->target->is_http)
        reject(row, g_strdup_printf("topic \"%s\" has the name of an HTTP route; rename the route",
                                    delivery->destination));
    else if (!delivery->route->url && !route_topic_is_legal(delivery->destination))
        reject(row, g_strdup_printf("illegal topic name \"%s\": Kafka allows 1 to 249 letters, digits, dots, "
                                    "underscores and hyphens",
                                    delivery->destination));
    else if (!format_render(delivery->route, &delivery->event, &flow->message, &err))
        reject(row, g_strdup(err.message));
}

static void delay(struct flow *flow, struct row *row)
{
    struct lane_change *timer = flow_park(flow, row, LANE_DELAYED, false);

    timer->delay_ms = timer->delay_ms ? MIN(timer->delay_ms, row->delay_ms) : row->delay_ms;
}

/* False if the row is in its proper lane already and must stay there. */
static bool place(struct flow *flow, struct row *row, GPtrArray *admitted, int64_t now_ms)
{
    int64_t shared_lane = lane_of_destination(row->partition->number, row->delivery.destination);
    int64_t own_lane = lane_of_stream(shared_lane, &row->delivery.event);
    bool in_its_lane = row->lane == own_lane || row->lane == shared_lane;

    bool behind_destination = !in_its_lane && partition_lane_is_closed(row->partition, shared_lane);
    bool stream_is_full = streams_room(flow, row->target, own_lane) == 0;
    bool behind_stream =
        row->lane != own_lane && (stream_is_full || partition_lane_is_closed(row->partition, own_lane));

    if (behind_stream && !behind_destination) {
        flow_park(flow, row, own_lane, true);
    } else if (!behind_destination && !stream_is_full &&
               flow_room(flow, row->target, row->size, now_ms) > 0) {
        inspect(flow, row);
        streams_append(flow, row, own_lane, now_ms);
        flow->slow_bytes += row->target->is_http ? row->size : 0;
        g_ptr_array_add(admitted, row);
    } else if (in_its_lane) {
        return false;
    } else {
        flow_park(flow, row, shared_lane, false);
    }
    return true;
}

static bool admit(struct flow *flow, struct row *row, GPtrArray *admitted, int64_t now_ms)
{
    struct delivery *delivery = &row->delivery;

    if (row->status != EVENT_PENDING) {
        flow_park(flow, row, row->lane, false);
        return true;
    }
    if (row->off_limits)
        return false;
    delivery->route = route_find(flow->settings, delivery->event.event_type);
    route_destination(flow->settings, delivery->route, &delivery->event, flow->name);
    row->target = flow_target(flow, flow->name->str);
    delivery->destination = row->target->name;

    /* Its destination then waits, so the row stays in the table. */
    if (row->in_doubt)
        target_observe(row->target, row, flow->settings->retry.max_backoff_ms, now_ms);
    if (delivery->verdict == VERDICT_DELIVERED)
        g_ptr_array_add(flow->delivered, row);
    else if (row->delay_ms > 0)
        delay(flow, row);
    else
        return place(flow, row, admitted, now_ms);
    return true;
}

void flow_admit(struct flow *flow, struct read *read, GPtrArray *admitted, int64_t now_ms)
{
    for (guint i = 0; i < read->rows->len; i++) {
        struct row *row = read->rows->pdata[i];
        struct scan *scan = &g_array_index(read->scans, struct scan, row->scan);

        row->partition = scan->partition;
        row->lane = scan->lane;
        if (scan->blocked || !admit(flow, row, admitted, now_ms)) {
            scan->blocked = scan->cut = true;
            continue;
        }
        scan->taken++;
        scan->last_seq = row->seq;
        read->rows->pdata[i] = NULL;
        row->partition_link.data = row;
        g_queue_push_tail_link(&row->partition->rows, &row->partition_link);
        flow->rows++;
        flow->bytes += row->size;
    }
    g_ptr_array_set_size(read->rows, 0);
}
