#include "instance/worker.h"

#include "base/clock.h"
#include "base/thread.h"
#include "instance/worker_parts.h"

enum {
    IDLE_MS = 1000,
    BUSY_MS = 50,
};

static const char doing[] = "working the table";

/* Outcomes are written before the next read, which must not meet rows whose fate is only in memory. */
static bool work(struct worker *worker, struct error *err)
{
    return outlet_dispatch(worker, true, err) && outcomes_write(worker, err) && tenure_tend(worker, err) &&
           outlet_renew(worker, err) && intake_step(worker, err) && outlet_dispatch(worker, true, err);
}

static bool is_busy(const struct flow *flow)
{
    for (guint i = 0; i < flow->partitions->len; i++)
        if (((const struct partition *)flow->partitions->pdata[i])->has_more)
            return true;
    return flow->rows > 0;
}

static bool may_end(const struct worker *worker)
{
    return worker->view.stop_by_ms && (worker->flow->rows == 0 || clock_ms() >= worker->view.stop_by_ms);
}

/* Also books where the time goes, from which `outbox tune` tells which side is the limit. */
static void rest(struct worker *worker, int64_t *woke_us)
{
    struct counters *counters = worker->shared->counters;
    int64_t began_us = g_get_monotonic_time();

    counters->awake_us += (uint64_t)(began_us - *woke_us);
    waker_sleep(board_waker(worker->shared->board, worker->number), worker->wake_ms - clock_ms());
    *woke_us = g_get_monotonic_time();
    if (worker_awaits_sinks(worker))
        counters->awaiting_sinks_us += (uint64_t)(*woke_us - began_us);
}

static void run(void *argument)
{
    struct worker *worker = argument;
    struct board *board = worker->shared->board;
    const struct error *kafka_trouble = &worker->outlet.kafka_trouble;
    struct trouble trouble = {0};
    int64_t woke_us = g_get_monotonic_time();
    struct error err;

    for (int64_t resume_ms = 0;;) {
        board_view(board, worker->number, &worker->view);
        worker->wake_ms = clock_ms() + (worker->flow->rows > 0 ? BUSY_MS : IDLE_MS);
        tenure_follow_board(worker);
        outlet_collect(worker);
        if (!worker_is_time(worker, resume_ms, clock_ms())) {
            (void)!outlet_dispatch(worker, false, &err);
        } else if (work(worker, &err)) {
            trouble_clear(&trouble, doing);
        } else {
            resume_ms = clock_ms() + trouble_report(&trouble, doing, &err);
            worker->wake_ms = MIN(worker->wake_ms, resume_ms);
        }
        board_check_in(board, worker->number, is_busy(worker->flow),
                       trouble.failures                    ? &err
                       : kafka_trouble->kind != ERROR_NONE ? kafka_trouble
                                                           : NULL);
        if (may_end(worker))
            break;
        rest(worker, &woke_us);
    }
    if (worker->flow->rows > 0)
        log_warning("stopping with %d events unfinished; they stay pending and may be repeated",
                    worker->flow->rows);
}

struct worker *worker_start(const struct shared *shared, int number)
{
    struct worker *worker = g_new0(struct worker, 1);
    g_autofree char *name = g_strdup_printf("worker %d", number + 1);

    worker->shared = shared;
    worker->settings = shared->settings;
    worker->number = number;
    worker->db = db_new(&shared->settings->database, name, DB_PLANS_INDEXED);
    worker->flow = flow_new(shared->settings, outlet_gate, worker, g_random_int());
    worker->view.slots = g_array_new(FALSE, FALSE, sizeof(struct slot));
    worker->scratch = g_ptr_array_new();
    outlet_init(worker);
    intake_init(worker);
    outcomes_init(worker);
    worker->thread = thread_start(name, run, worker);
    return worker;
}

void worker_join(struct worker *worker)
{
    pthread_join(worker->thread, NULL);
}

void worker_free(struct worker *worker)
{
    outlet_destroy(worker);
    intake_destroy(worker);
    outcomes_destroy(worker);
    g_ptr_array_unref(worker->scratch);
    g_array_unref(worker->view.slots);
    flow_free(worker->flow);
    db_free(worker->db);
    g_free(worker);
}
