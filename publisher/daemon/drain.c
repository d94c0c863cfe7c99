#include "daemon/drain.h"

#include "base/clock.h"
#include "base/reason.h"
#include "daemon/signals.h"
#include "store/backlog.h"
#include "store/check/conditions.h"

enum {
    TICK_MS = 20,
    IDLE_LOOK_MS = 50,
    BUSY_LOOK_MS = 2000, /* a look costs more while the watermarks lag */

    /* How long nothing may move. */
    WAITING_PATIENCE_MS = 2000,
    TROUBLE_PATIENCE_MS = 10000,
    SLOW_PATIENCE_MS = 60000,
};

struct drain {
    struct backlog backlog;
    uint64_t done; /* attempts, of any outcome */
    int64_t moved_ms;
    int64_t troubled_ms; /* since when the instance has not been ready; else 0 */
    int64_t looked_ms;
    int64_t blind_ms; /* since when looks have failed with the workers idle; else 0 */
};

static bool look(struct drain *drain, struct db *db, struct error *err)
{
    int64_t progress = drain->backlog.progress;

    bool known = backlog_read(db, &drain->backlog, err);
    drain->looked_ms = clock_ms();
    if (known || !drain->blind_ms)
        drain->blind_ms = known ? 0 : drain->looked_ms;
    if (drain->backlog.progress != progress)
        drain->moved_ms = drain->looked_ms;
    return known;
}

/* Whether it is over; then `err` is filled unless all went well. */
static bool is_over(const struct drain *drain, const struct settings *settings, bool idle, struct error *err)
{
    const struct backlog *backlog = &drain->backlog;
    int64_t still_ms = drain->looked_ms - drain->moved_ms;
    g_autofree char *failure = reason_without_response(backlog->failure);
    g_autofree char *waiting_cause = reason_without_response(backlog->waiting_cause);

    if (!backlog->has_ready && !backlog->has_waiting) {
        if (*backlog->failure)
            error_set(err, ERROR_FAILED, "events have failed, such as %s", failure);
    } else if (backlog->paused) {
        error_set(err, ERROR_FAILED, "publishing is paused");
        return !error_hint(err, "run `outbox resume`");
    } else if (!backlog->has_ready && idle && !drain->troubled_ms && still_ms >= WAITING_PATIENCE_MS) {
        error_set(err, ERROR_FAILED, "events are still waiting for %s", waiting_cause);
    } else if (still_ms >= settings->publisher.lease_ms + SLOW_PATIENCE_MS) {
        error_set(err, ERROR_FAILED, "events are pending, and none has moved for %d s",
                  (int)(still_ms / 1000));
    } else {
        return false;
    }
    if (err->kind != ERROR_NONE)
        error_hint(err, "`outbox status` shows what is left, and why");
    return true;
}

static bool has_given_up(struct drain *drain, struct instance *instance, struct error *err)
{
    int64_t now_ms = clock_ms();

    if (instance_is_ready(instance, err))
        drain->troubled_ms = 0;
    else if (!drain->troubled_ms)
        drain->troubled_ms = now_ms;
    return drain->troubled_ms && now_ms - MAX(drain->troubled_ms, drain->moved_ms) >= TROUBLE_PATIENCE_MS;
}

/* Never a false all-clear: a table that looks empty proves nothing unless the conditions hold. */
static bool conditions_hold(struct db *db, const struct settings *settings, struct error *err)
{
    g_autoptr(GArray) findings = conditions_test(db, settings, err);
    const struct finding *problem = findings ? conditions_problem(findings) : NULL;

    if (problem) {
        *err = problem->what;
        err->kind = ERROR_FAILED;
    }
    return findings && !problem;
}

bool drain_await(struct instance *instance, const struct settings *settings, const struct counters *counters,
                 struct db *db, struct error *err)
{
    struct drain drain = {.moved_ms = clock_ms()};

    while (!signals_await_stop(TICK_MS)) {
        uint64_t done = counters->published + counters->retried + counters->failed;
        bool idle = instance_is_idle(instance);

        if (done != drain.done)
            drain.moved_ms = drain.looked_ms = clock_ms();
        drain.done = done;
        if (!idle)
            drain.blind_ms = 0; /* a look may time out on a long history that the workers are crossing */
        if (has_given_up(&drain, instance, err))
            return false;
        if (!instance_has_begun(instance) ||
            clock_ms() - drain.looked_ms < (idle ? IDLE_LOOK_MS : BUSY_LOOK_MS))
            continue;
        if (!look(&drain, db, err)) {
            if (drain.looked_ms - drain.blind_ms >= TROUBLE_PATIENCE_MS)
                return false;
            continue;
        }
        *err = (struct error){0};
        if (is_over(&drain, settings, idle, err))
            return err->kind == ERROR_NONE && conditions_hold(db, settings, err);
    }
    return error_set(err, ERROR_FAILED, "stopped by a signal before the outbox was drained");
}
