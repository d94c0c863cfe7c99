#include "daemon/drain.h"

#include "base/clock.h"
#include "base/reason.h"
#include "store/backlog.h"
#include "store/check/conditions.h"

enum {
    IDLE_LOOK_MS = 50,
    BUSY_LOOK_MS = 2000, /* a look costs more while the watermarks lag */

    /* How long nothing may move. */
    WAITING_PATIENCE_MS = 2000,
    TROUBLE_PATIENCE_MS = 10000,
    SLOW_PATIENCE_MS = 60000,
};

struct drain {
    struct instance *instance;
    const struct settings *settings;
    const struct counters *counters;
    struct db *db;

    struct backlog backlog;
    uint64_t done; /* attempts, of any outcome */
    int64_t moved_ms;
    int64_t parked_ms;   /* when, after that, all that is left was first seen waiting */
    int64_t troubled_ms; /* since when the instance has not been ready; else 0 */
    int64_t looked_ms;
    int64_t blind_ms; /* since when looks have failed with the workers idle; else 0 */
};

static bool look(struct drain *drain, struct error *err)
{
    int64_t progress = drain->backlog.progress;

    bool known = backlog_read(drain->db, &drain->backlog, err);
    drain->looked_ms = clock_ms();
    if (known || !drain->blind_ms)
        drain->blind_ms = known ? 0 : drain->looked_ms;
    if (drain->backlog.progress != progress)
        drain->moved_ms = drain->looked_ms;
    return known;
}

/* Whether it is over; then `err` is filled unless all went well. */
static bool has_ended(const struct drain *drain, bool idle, struct error *err)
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
    } else if (!backlog->has_ready && idle && !drain->troubled_ms &&
               drain->looked_ms - drain->parked_ms >= WAITING_PATIENCE_MS) {
        error_set(err, ERROR_FAILED, "events are still waiting for %s", waiting_cause);
    } else if (still_ms >= drain->settings->publisher.lease_ms + SLOW_PATIENCE_MS) {
        error_set(err, ERROR_FAILED, "events are pending, and none has moved for %d s",
                  (int)(still_ms / 1000));
    } else {
        return false;
    }
    if (err->kind != ERROR_NONE)
        error_hint(err, "`outbox status` shows what is left, and why");
    return true;
}

static bool has_given_up(struct drain *drain, struct error *err)
{
    int64_t now_ms = clock_ms();

    if (instance_is_ready(drain->instance, err))
        drain->troubled_ms = 0;
    else if (!drain->troubled_ms)
        drain->troubled_ms = now_ms;
    return drain->troubled_ms && now_ms - MAX(drain->troubled_ms, drain->moved_ms) >= TROUBLE_PATIENCE_MS;
}

bool drain_is_over(struct drain *drain, struct error *err)
{
    uint64_t done = drain->counters->published + drain->counters->retried + drain->counters->failed;
    bool idle = instance_is_idle(drain->instance);

    if (done != drain->done)
        drain->moved_ms = drain->looked_ms = clock_ms();
    drain->done = done;
    if (!idle)
        drain->blind_ms = 0; /* a look may time out on a long history that the workers are crossing */
    if (has_given_up(drain, err))
        return true;
    if (!instance_has_begun(drain->instance) ||
        clock_ms() - drain->looked_ms < (idle ? IDLE_LOOK_MS : BUSY_LOOK_MS))
        return false;
    if (!look(drain, err))
        return drain->looked_ms - drain->blind_ms >= TROUBLE_PATIENCE_MS;
    /* Time spent on a request that then failed does not count, or its events would get no second try. */
    if (drain->parked_ms <= drain->moved_ms && idle && !drain->backlog.has_ready)
        drain->parked_ms = drain->looked_ms;
    *err = (struct error){0};
    if (!has_ended(drain, idle, err))
        return false;
    /* Never a false all-clear: a table that looks empty proves nothing unless the conditions hold. */
    if (err->kind == ERROR_NONE && conditions_hold(drain->db, drain->settings, err))
        err->kind = ERROR_NONE;
    return true;
}

struct drain *drain_new(struct instance *instance, const struct settings *settings,
                        const struct counters *counters)
{
    struct drain *drain = g_new(struct drain, 1);

    *drain = (struct drain){instance, settings, counters,
                            db_new(&settings->database, "drain", DB_PLANS_INDEXED), .moved_ms = clock_ms()};
    return drain;
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    db_free(drain->db);
    g_free(drain);
}
