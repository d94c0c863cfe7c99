#include "instance/instance.h"

#include "base/clock.h"
#include "instance/janitor.h"
#include "instance/keeper.h"
#include "instance/worker.h"

enum {
    WORKERS_GRACE_MS = INSTANCE_GRACE_MS - 1500
};

struct instance {
    struct shared shared;
    struct keeper *keeper;
    struct janitor *janitor;
    struct worker *workers[];
};

struct instance *instance_start(const struct settings *settings, struct counters *counters, struct error *err)
{
    int workers = settings->publisher.workers;
    struct shared shared = {.settings = settings, .counters = counters, .board = board_new(workers)};

    if (settings->kafka.brokers &&
        !(shared.cluster = cluster_open(settings, board_wake_workers, shared.board, err))) {
        board_free(shared.board);
        return NULL;
    }
    struct instance *instance = g_malloc(sizeof *instance + (size_t)workers * sizeof(void *));

    instance->shared = shared;
    for (int i = 0; i < workers; i++)
        instance->workers[i] = worker_start(&instance->shared, i);
    instance->keeper = keeper_start(&instance->shared);
    instance->janitor = janitor_start(&instance->shared);
    return instance;
}

bool instance_is_ready(struct instance *instance, struct error *err)
{
    return shared_is_ready(&instance->shared, err);
}

void instance_warn(struct instance *instance, const struct error *warning)
{
    board_warn(instance->shared.board, warning);
}

bool instance_has_begun(struct instance *instance)
{
    return board_has_begun(instance->shared.board);
}

bool instance_is_idle(struct instance *instance)
{
    return board_is_idle(instance->shared.board);
}

void instance_stop(struct instance *instance)
{
    if (!instance)
        return;
    int workers = instance->shared.settings->publisher.workers;

    board_stop(instance->shared.board, clock_ms() + WORKERS_GRACE_MS);
    for (int i = 0; i < workers; i++)
        worker_join(instance->workers[i]);
    keeper_stop(instance->keeper);
    janitor_stop(instance->janitor);
    for (int i = 0; i < workers; i++)
        worker_free(instance->workers[i]);
    cluster_close(instance->shared.cluster);
    board_free(instance->shared.board);
    g_free(instance);
}
