#include "instance/outbox.h"

#include "sink/kafka/renewer.h"
#include "store/outboxes.h"

enum {
    FEW_OUTBOXES = 20
};

struct outbox *outbox_new(const struct settings *settings, const GPtrArray *entries, struct common *common,
                          struct board *board)
{
    struct outbox *outbox = g_atomic_rc_box_new(struct outbox);

    *outbox = (struct outbox){.settings = outboxes_ref(settings),
                              .entries = entries,
                              .common = common,
                              .counters = ledger_counters(common->ledger, settings->name),
                              .board = board};
    common->outboxes++;
    return outbox;
}

struct outbox *outbox_ref(struct outbox *outbox)
{
    return g_atomic_rc_box_acquire(outbox);
}

static void clear(void *pointer)
{
    struct outbox *outbox = pointer;

    outbox->common->outboxes--;
    board_free(outbox->board);
    outboxes_unref(outbox->settings);
}

void outbox_unref(struct outbox *outbox)
{
    g_atomic_rc_box_release_full(outbox, clear);
}

void outbox_stop(struct outbox *outbox, int64_t stop_by_ms)
{
    outbox->is_stopping = true;
    board_stop(outbox->board, stop_by_ms);
}

bool outbox_is_ready(const struct outbox *outbox, struct error *err)
{
    struct cluster *cluster = outbox->common->cluster;

    return board_is_healthy(outbox->board, err) && (!cluster || cluster_is_reachable(cluster, err));
}

bool outbox_has_trouble(const struct outbox *outbox, struct error *why)
{
    struct common *common = outbox->common;

    if (!outbox_is_ready(outbox, why) || renewer_is_failing(&common->settings->kafka, why))
        return true;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&common->lock);

    *why = common->warning;
    return why->kind != ERROR_NONE;
}

int64_t outbox_pace_ms(const struct outbox *outbox, int64_t usual_ms, int64_t most_ms)
{
    return MIN(usual_ms * MAX(outbox->common->outboxes, FEW_OUTBOXES) / FEW_OUTBOXES, most_ms);
}
