#include "instance/worker_parts.h"

#include "base/clock.h"
#include "store/marked/partitions.h"

enum {
    FINISH_MS = 1000, /* how long a closing partition goes on sending what it has read */
    RECALL_MS = 2000,
    STORE_MS = 1000,
    RECHECK_MS = 10000,
    RECHECK_MORE_MS = 1000,
};

static bool is_wanted(const struct worker *worker, const struct slot *slot)
{
    return slot->state == SLOT_OWNED && !worker->view.stop_by_ms;
}

static void hasten(struct worker *worker, struct partition *partition, int64_t now_ms)
{
    partition->stopped |= worker_is_time(worker, partition->closing_ms + FINISH_MS, now_ms);
    if (worker_is_time(worker, MAX(partition->closing_ms + RECALL_MS, worker->tenure.recall_ms), now_ms))
        outlet_recall(worker, partition);
}

void tenure_follow_board(struct worker *worker)
{
    int64_t now_ms = clock_ms();

    for (guint i = 0; i < worker->view.slots->len; i++) {
        const struct slot *slot = &g_array_index(worker->view.slots, struct slot, i);
        struct partition *partition = flow_find_partition(worker->flow, slot->lease.partition);

        if (slot->lease.lane_is_due)
            worker->intake.lanes_ms = MIN(worker->intake.lanes_ms, now_ms);
        if (!partition && !is_wanted(worker, slot))
            board_release(worker->shared->board, slot->lease.partition);
        if (!partition)
            continue;
        if (!partition->closing_ms && !is_wanted(worker, slot))
            partition->closing_ms = now_ms;
        partition->stopped |= slot->state == SLOT_LOST;
        if (partition->closing_ms)
            hasten(worker, partition, now_ms);
    }
    if (now_ms >= worker->tenure.recall_ms)
        worker->tenure.recall_ms = now_ms + FINISH_MS;
}

static bool take_on(struct worker *worker, struct error *err)
{
    for (guint i = 0; i < worker->view.slots->len; i++) {
        const struct slot *slot = &g_array_index(worker->view.slots, struct slot, i);

        if (is_wanted(worker, slot) && !flow_find_partition(worker->flow, slot->lease.partition) &&
            !partitions_load(worker->db, worker->flow, slot->lease.partition, slot->lease.token, err))
            return false;
    }
    return true;
}

static bool give_back(struct worker *worker, struct error *err)
{
    GPtrArray *partitions = worker->flow->partitions;

    for (guint i = partitions->len; i-- > 0;) {
        struct partition *partition = partitions->pdata[i];

        if (!partition->closing_ms || partition->rows.length > 0)
            continue;
        if (partition->watermark != partition->stored_watermark &&
            !partitions_store_watermarks(worker->db, worker->flow, err))
            return false;
        board_release(worker->shared->board, partition->number);
        flow_remove_partition(worker->flow, partition);
    }
    return true;
}

bool tenure_tend(struct worker *worker, struct error *err)
{
    struct flow *flow = worker->flow;
    int64_t now_ms = clock_ms();

    if (!take_on(worker, err) || !give_back(worker, err))
        return false;
    if (flow->partitions->len == 0)
        return true;
    if (now_ms >= worker->tenure.store_ms) {
        if (!partitions_store_watermarks(worker->db, flow, err))
            return false;
        worker->tenure.store_ms = now_ms + STORE_MS;
    }
    if (now_ms >= worker->tenure.recheck_ms) {
        bool has_more;

        if (!partitions_recheck(worker->db, flow, now_ms, &has_more, err))
            return false;
        flow_forget_idle_targets(flow, now_ms);
        worker->tenure.recheck_ms = now_ms + (has_more ? RECHECK_MORE_MS : RECHECK_MS);
    }
    return true;
}
