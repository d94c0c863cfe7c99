#include "instance/recovery.h"

#include "base/thread.h"
#include "store/leases.h"

enum {
    AT_ONCE_MS = 1000, /* where other outboxes wait for the keeper */
    PATIENCE_MS = 1800000,
};

struct recovery {
    const struct settings *settings;
    pthread_t thread;
    _Atomic bool has_ended;
};

static bool recover(struct db *db, struct error *err)
{
    bool had_to;
    bool recovered = leases_recover(db, &had_to, err);

    if (had_to)
        log_warning("the table was restored or its sequence went back, so it is scanned from the start");
    return recovered;
}

static bool recover_at_once(struct db *db, const struct settings *settings, struct error *err)
{
    db_set_timeout(db, settings->is_named ? AT_ONCE_MS : DB_TIMEOUT_MS);
    bool recovered = recover(db, err);

    db_set_timeout(db, DB_TIMEOUT_MS);
    return recovered;
}

/* One at a time, so that a restore of many tables takes one more connection and not many. */
static void recover_patiently(void *argument)
{
    static GMutex lock;
    struct recovery *recovery = argument;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    struct db *db = db_new(&recovery->settings->database, "recovery", DB_PLANS_FREE);
    struct error err;

    log_set_outbox(settings_label(recovery->settings));
    db_set_timeout(db, PATIENCE_MS);
    if (!recover(db, &err))
        log_cause("setting the positions anew failed", &err);
    db_free(db);
    recovery->has_ended = true;
}

bool recovery_run(struct recovery **recovery, struct db *db, const struct settings *settings,
                  struct error *err)
{
    if (*recovery && (*recovery)->has_ended)
        g_clear_pointer(recovery, recovery_await);
    if (!*recovery) {
        if (recover_at_once(db, settings, err))
            return true;
        if (!g_str_equal(err->code, "57014"))
            return false;
        *recovery = g_new0(struct recovery, 1);
        (*recovery)->settings = settings;
        (*recovery)->thread = thread_start("recovery", recover_patiently, *recovery);
    }
    return error_set(err, ERROR_FAILED,
                     "the whole table is being read, as it was restored or its sequence went back");
}

bool recovery_is_under_way(const struct recovery *recovery)
{
    return recovery && !recovery->has_ended;
}

void recovery_await(struct recovery *recovery)
{
    if (recovery)
        pthread_join(recovery->thread, NULL);
    g_free(recovery);
}
