#include "instance/janitor.h"

#include "base/clock.h"
#include "base/thread.h"
#include "instance/outbox.h"
#include "instance/setback.h"
#include "store/marked/purge.h"
#include "store/marked/segments.h"
#include "store/outboxes.h"

enum {
    STANDBY_MS = 500,
    AUDIT_MS = 4000,
    MAX_AUDIT_MS = 120000,
    REST_FACTOR = 4, /* a purge rests this many times as long as it works */
};

/* The janitor's part of one outbox. */
struct sweep {
    struct outbox *outbox;
    struct db *db;
    struct setback setback;
    struct purge_cursor cursor;
    int64_t purge_ms;
    int64_t audit_ms;
};

struct janitor {
    struct desk *desk;
    struct db *host;
    GPtrArray *sweeps;
};

static bool purge(struct sweep *sweep, struct error *err)
{
    const struct retention_settings *retention = &sweep->outbox->settings->retention;
    int64_t began_ms = clock_ms();
    int64_t purged;

    if (!purge_oldest(sweep->db, retention->processed_ms, &sweep->cursor, &purged, err))
        return false;
    int64_t now_ms = clock_ms();

    sweep->outbox->counters->purged += (uint64_t)purged;
    sweep->purge_ms =
        now_ms + (purged < PURGE_STEP_ROWS ? retention->interval_ms : REST_FACTOR * (now_ms - began_ms));
    return true;
}

static bool audit(struct sweep *sweep, struct error *err)
{
    int64_t retention_ms = sweep->outbox->settings->retention.processed_ms;
    const struct segments_plan plan = {.retention_ms = retention_ms,
                                       .is_cancelled = &sweep->outbox->is_stopping};
    int64_t began_ms = clock_ms();
    int64_t purged = 0;
    int64_t rescued;
    struct block_walk walk;

    sweep->audit_ms = began_ms + outbox_pace_ms(sweep->outbox, AUDIT_MS, MAX_AUDIT_MS);
    if (!audit_step(sweep->db, &walk, &rescued, err))
        return false;
    if (rescued > 0)
        log_warning("found %" G_GINT64_FORMAT
                    " pending events that were changed with triggers off; they go out now",
                    rescued);
    bool done = purge_batches(sweep->db, err) &&
                (retention_ms == DURATION_FOREVER ||
                 (purge_blocks(sweep->db, &walk, retention_ms, false, &purged, err) &&
                  segments_purge(sweep->db, &plan, &purged, err)));

    sweep->outbox->counters->purged += (uint64_t)purged;
    sweep->audit_ms = MAX(sweep->audit_ms, clock_ms() + REST_FACTOR * (clock_ms() - began_ms));
    return done;
}

/* Returns when its next turn is due. */
static int64_t take_turn(struct sweep *sweep)
{
    int64_t due_ms = MAX(MIN(sweep->purge_ms, sweep->audit_ms), sweep->setback.resume_ms);
    struct error err;

    if (clock_ms() < due_ms)
        return due_ms;
    if (!board_owns(sweep->outbox->board, 0))
        return clock_ms() + STANDBY_MS;
    log_set_outbox(settings_label(sweep->outbox->settings));
    bool done = clock_ms() >= sweep->audit_ms ? audit(sweep, &err) : purge(sweep, &err);

    setback_note(&sweep->setback, "purging", done ? NULL : &err);
    return 0;
}

/* Among many outboxes the first rounds are spread out, so that publishing starts sooner. */
static struct sweep *sweep_new(struct outbox *outbox, struct db *host)
{
    struct sweep *sweep = g_new(struct sweep, 1);
    const struct retention_settings *retention = &outbox->settings->retention;
    int64_t wait_ms =
        (int64_t)(g_random_double() * (double)(outbox_pace_ms(outbox, AUDIT_MS, MAX_AUDIT_MS) - AUDIT_MS));

    *sweep = (struct sweep){
        .outbox = outbox,
        .db = db_beside(host, &outbox->settings->database),
        .purge_ms = retention->processed_ms == DURATION_FOREVER
                        ? INT64_MAX
                        : clock_ms() + MIN(wait_ms, retention->interval_ms),
        .audit_ms = clock_ms() + wait_ms,
    };
    return sweep;
}

static void sweep_free(void *pointer)
{
    struct sweep *sweep = pointer;

    setback_destroy(&sweep->setback);
    db_free(sweep->db);
    outbox_unref(sweep->outbox);
    g_free(sweep);
}

static void run(void *argument)
{
    struct janitor *janitor = argument;

    for (;;) {
        int64_t next_ms = INT64_MAX;

        for (struct outbox *outbox; (outbox = desk_take(janitor->desk));)
            g_ptr_array_add(janitor->sweeps, sweep_new(outbox, janitor->host));
        for (guint i = janitor->sweeps->len; i-- > 0;) {
            struct sweep *sweep = janitor->sweeps->pdata[i];

            if (sweep->outbox->is_stopping) {
                g_ptr_array_remove_index(janitor->sweeps, i);
                continue;
            }
            int64_t due_ms = take_turn(sweep);

            next_ms = MIN(next_ms, due_ms);
        }
        if (janitor->sweeps->len == 0 && desk_is_done(janitor->desk))
            break;
        desk_sleep(janitor->desk, next_ms);
    }
    g_ptr_array_unref(janitor->sweeps);
    db_free(janitor->host);
    g_free(janitor);
}

pthread_t janitor_start(struct desk *desk, const GPtrArray *entries)
{
    struct janitor *janitor = g_new(struct janitor, 1);

    *janitor = (struct janitor){desk, outboxes_connect(entries, "janitor", SETBACK_LOCK_MS),
                                g_ptr_array_new_with_free_func(sweep_free)};
    return thread_start("janitor", run, janitor);
}
