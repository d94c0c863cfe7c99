#include "instance/worker.h"

#include "base/clock.h"
#include "base/thread.h"
#include "instance/job.h"
#include "instance/setback.h"
#include "store/outboxes.h"

enum {
    TEND_MS = 20
};

struct worker {
    struct desk *desk;
    const struct common *common;
    struct db *host;
    struct sinks *sinks;
    GPtrArray *jobs;
    GRand *random;
    bool was_reachable;
    int64_t tended_ms;
};

/* A transactional sink takes the events of whichever job asks first, so none may always come first. */
static void shuffle(struct worker *worker)
{
    void **jobs = worker->jobs->pdata;

    for (int i = (int)worker->jobs->len - 1; i > 0; i--) {
        int other = g_rand_int_range(worker->random, 0, i + 1);
        void *job = jobs[other];

        jobs[other] = jobs[i];
        jobs[i] = job;
    }
}

static bool kafka_has_changed(struct worker *worker)
{
    struct error why;
    bool was_reachable = worker->was_reachable;

    worker->was_reachable = worker->common->cluster && cluster_is_reachable(worker->common->cluster, &why);
    return worker->was_reachable != was_reachable;
}

/* A topic is only written on a recent answer about it, so events that waited for a long round would never go.
 */
static void tend_all(struct worker *worker)
{
    for (guint i = 0; i < worker->jobs->len; i++)
        job_tend(worker->jobs->pdata[i]);
    worker->tended_ms = clock_ms();
}

/* A flooded outbox delays no other: each job gets one turn in a round, and a turn reads at most one batch.
 * Returns whether any job goes on. */
static bool take_round(struct worker *worker, int64_t *next_ms)
{
    bool is_forced = kafka_has_changed(worker);
    bool goes_on = false;

    sinks_serve(worker->sinks);
    shuffle(worker);
    worker->tended_ms = clock_ms();
    for (guint i = worker->jobs->len; i-- > 0;) {
        struct job *job = worker->jobs->pdata[i];
        int64_t due_ms = job_turn(job, is_forced);

        if (i > 0 && clock_ms() - worker->tended_ms >= TEND_MS)
            tend_all(worker);
        desk_check_in(worker->desk);
        *next_ms = MIN(*next_ms, due_ms);
        goes_on |= !job_has_ended(job);
        if (job_has_ended(job) && !job_is_in_sinks(job))
            g_ptr_array_remove_index_fast(worker->jobs, i);
    }
    return goes_on;
}

static void work(void *argument)
{
    struct worker *worker = argument;

    for (;;) {
        int64_t next_ms = INT64_MAX;

        for (struct outbox *outbox; (outbox = desk_take(worker->desk));)
            g_ptr_array_add(worker->jobs, job_new(outbox, worker->desk, worker->host, worker->sinks));
        if (!take_round(worker, &next_ms) && desk_is_done(worker->desk))
            break;
        desk_sleep(worker->desk, next_ms);
    }
    sinks_free(worker->sinks);
    g_ptr_array_unref(worker->jobs);
    db_free(worker->host);
    g_rand_free(worker->random);
    g_free(worker);
}

pthread_t worker_start(struct desk *desk, const GPtrArray *entries, const struct common *common, int number)
{
    struct worker *worker = g_new(struct worker, 1);
    g_autofree char *name = g_strdup_printf("worker %d", number + 1);

    *worker = (struct worker){
        .desk = desk,
        .common = common,
        .host = outboxes_connect(entries, name, SETBACK_LOCK_MS),
        .sinks = sinks_new(common, &desk->waker),
        .jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free),
        .random = g_rand_new(),
    };
    return thread_start(name, work, worker);
}
