#include "pipeline/pipeline.h"

#include "base/clock.h"
#include "pipeline/janitor.h"
#include "pipeline/keeper.h"
#include "pipeline/worker.h"

enum {
    WORKERS_GRACE_MS = PIPELINE_GRACE_MS - 1500
};

struct pipeline {
    struct shared shared;
    struct keeper *keeper;
    struct janitor *janitor;
    struct worker *workers[];
};

struct pipeline *pipeline_start(const struct settings *settings, struct counters *counters, struct error *err)
{
    int workers = settings->publisher.workers;
    struct shared shared = {.settings = settings, .counters = counters, .board = board_new(workers)};

    if (settings->kafka.brokers &&
        !(shared.cluster = cluster_open(settings, board_wake_workers, shared.board, err))) {
        board_free(shared.board);
        return NULL;
    }
    struct pipeline *pipeline = g_malloc(sizeof *pipeline + (size_t)workers * sizeof(void *));

    pipeline->shared = shared;
    for (int i = 0; i < workers; i++)
        pipeline->workers[i] = worker_start(&pipeline->shared, i);
    pipeline->keeper = keeper_start(&pipeline->shared);
    pipeline->janitor = janitor_start(&pipeline->shared);
    return pipeline;
}

bool pipeline_is_ready(struct pipeline *pipeline, struct error *err)
{
    return shared_is_ready(&pipeline->shared, err);
}

bool pipeline_has_begun(struct pipeline *pipeline)
{
    return board_has_begun(pipeline->shared.board);
}

bool pipeline_is_idle(struct pipeline *pipeline)
{
    return board_is_idle(pipeline->shared.board);
}

void pipeline_stop(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    int workers = pipeline->shared.settings->publisher.workers;

    board_stop(pipeline->shared.board, clock_ms() + WORKERS_GRACE_MS);
    for (int i = 0; i < workers; i++)
        worker_join(pipeline->workers[i]);
    keeper_stop(pipeline->keeper);
    janitor_stop(pipeline->janitor);
    for (int i = 0; i < workers; i++)
        worker_free(pipeline->workers[i]);
    cluster_close(pipeline->shared.cluster);
    board_free(pipeline->shared.board);
    g_free(pipeline);
}
