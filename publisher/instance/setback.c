#include "instance/setback.h"

#include "base/clock.h"

enum {
    QUIET_LOCK_MS = 5000,
    MAX_LOCKED_PAUSE_MS = 1000,
};

static void report(struct setback *setback, const char *doing, const struct error *err)
{
    setback->resume_ms = clock_ms() + trouble_report(&setback->trouble, doing, err);
    g_free(setback->cause);
    setback->cause = g_memdup2(err, sizeof *err);
}

/* Short locks are routine: commands and the janitor take them. */
static void note_lock(struct setback *setback, const char *doing)
{
    int64_t now_ms = clock_ms();
    struct error locked;

    setback->locked_ms = setback->locked_ms ?: now_ms;
    if (now_ms - setback->locked_ms >= QUIET_LOCK_MS) {
        error_set(&locked, ERROR_FAILED, "another transaction has kept the table locked for seconds");
        error_hint(&locked, "pg_locks and pg_stat_activity show which");
        report(setback, doing, &locked);
    }
    setback->resume_ms = now_ms + CLAMP(now_ms - setback->locked_ms, SETBACK_LOCK_MS, MAX_LOCKED_PAUSE_MS);
}

void setback_note(struct setback *setback, const char *doing, const struct error *err)
{
    if (err && error_is_locked_out(err)) {
        note_lock(setback, doing);
        return;
    }
    setback->locked_ms = 0;
    if (err) {
        report(setback, doing, err);
    } else {
        trouble_clear(&setback->trouble, doing);
        g_clear_pointer(&setback->cause, g_free);
    }
}

void setback_destroy(struct setback *setback)
{
    g_free(setback->cause);
}
