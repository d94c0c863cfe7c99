#include "instance/janitor.h"

#include "base/clock.h"
#include "base/thread.h"
#include "store/marked/purge.h"
#include "store/marked/segments.h"

enum {
    STANDBY_MS = 500,
    AUDIT_MS = 4000,
    REST_FACTOR = 4, /* a purge rests this many times as long as it works */
};

static const char doing[] = "purging";

struct janitor {
    const struct shared *shared;
    pthread_t thread;
    struct waker waker;
    _Atomic bool ending;

    struct db *db;
    struct purge_cursor cursor;
    int64_t purge_ms;
    int64_t audit_ms;
};

static bool purge(struct janitor *janitor, struct error *err)
{
    const struct retention_settings *retention = &janitor->shared->settings->retention;
    int64_t began_ms = clock_ms();
    int64_t purged;

    if (!purge_oldest(janitor->db, retention->processed_ms, &janitor->cursor, &purged, err))
        return false;
    int64_t now_ms = clock_ms();

    janitor->shared->counters->purged += (uint64_t)purged;
    janitor->purge_ms =
        now_ms + (purged < PURGE_STEP_ROWS ? retention->interval_ms : REST_FACTOR * (now_ms - began_ms));
    return true;
}

static bool audit(struct janitor *janitor, struct error *err)
{
    int64_t retention_ms = janitor->shared->settings->retention.processed_ms;
    const struct segments_plan plan = {.retention_ms = retention_ms, .is_cancelled = &janitor->ending};
    int64_t began_ms = clock_ms();
    int64_t purged = 0;
    int64_t rescued;
    struct block_walk walk;

    janitor->audit_ms = began_ms + AUDIT_MS;
    if (!audit_step(janitor->db, &walk, &rescued, err))
        return false;
    if (rescued > 0)
        log_warning("found %" G_GINT64_FORMAT
                    " pending events that were changed with triggers off; they go out now",
                    rescued);
    bool done = purge_batches(janitor->db, err) &&
                (retention_ms == DURATION_FOREVER ||
                 (purge_blocks(janitor->db, &walk, retention_ms, false, &purged, err) &&
                  segments_purge(janitor->db, &plan, &purged, err)));

    janitor->shared->counters->purged += (uint64_t)purged;
    janitor->audit_ms = MAX(janitor->audit_ms, clock_ms() + REST_FACTOR * (clock_ms() - began_ms));
    return done;
}

static void sweep(void *argument)
{
    struct janitor *janitor = argument;
    struct trouble trouble = {0};
    struct error err;

    while (!janitor->ending) {
        int64_t rest_ms = STANDBY_MS;

        if (board_owns(janitor->shared->board, 0)) {
            bool done = clock_ms() >= janitor->audit_ms
                            ? audit(janitor, &err)
                            : clock_ms() < janitor->purge_ms || purge(janitor, &err);

            if (done)
                trouble_clear(&trouble, doing);
            rest_ms = done ? MIN(janitor->purge_ms, janitor->audit_ms) - clock_ms()
                           : trouble_report(&trouble, doing, &err);
        }
        waker_sleep(&janitor->waker, rest_ms);
    }
}

struct janitor *janitor_start(const struct shared *shared)
{
    struct janitor *janitor = g_new0(struct janitor, 1);

    janitor->shared = shared;
    janitor->db = db_new(&shared->settings->database, "janitor", DB_PLANS_INDEXED);
    janitor->purge_ms = shared->settings->retention.processed_ms == DURATION_FOREVER ? INT64_MAX : 0;
    waker_init(&janitor->waker);
    janitor->thread = thread_start("janitor", sweep, janitor);
    return janitor;
}

void janitor_stop(struct janitor *janitor)
{
    janitor->ending = true;
    waker_wake(&janitor->waker);
    pthread_join(janitor->thread, NULL);
    waker_destroy(&janitor->waker);
    db_free(janitor->db);
    g_free(janitor);
}
