#include "daemon/drain.h"

#include "base/clock.h"
#include "base/reason.h"
#include "store/backlog.h"
#include "store/check/conditions.h"
#include "store/outboxes.h"

enum {
    IDLE_LOOK_MS = 50,
    BUSY_LOOK_MS = 2000, /* a look costs more while the watermarks lag */

    LOCK_MS = 1000,
    ROUND_MS = 200, /* then signals get their turn */

    /* How long nothing may move. */
    WAITING_PATIENCE_MS = 2000,
    TROUBLE_PATIENCE_MS = 10000,
    SLOW_PATIENCE_MS = 60000,
};

struct drain {
    struct instance *instance;
    GHashTable *hosts;  /* a connection for each database, by its entries */
    GHashTable *parts;  /* by the outbox */
    int64_t doubted_ms; /* since when there may be outboxes that are not known; else 0 */
};

/* The drain of one outbox. */
struct part {
    struct outbox *outbox;
    struct db *db;
    struct error *outcome; /* once it is over */

    struct backlog backlog;
    uint64_t done; /* attempts, of any outcome */
    int64_t moved_ms;
    int64_t parked_ms;   /* when, after that, all that is left was first seen waiting */
    int64_t troubled_ms; /* since when the instance has not been ready; else 0 */
    int64_t looked_ms;
    int64_t blind_ms; /* since when looks have failed with the workers idle; else 0 */
};

/* Many outboxes take longer to start. */
static int64_t trouble_patience_ms(const struct part *part)
{
    return outbox_pace_ms(part->outbox, TROUBLE_PATIENCE_MS, SLOW_PATIENCE_MS);
}

static bool look(struct part *part, struct error *err)
{
    int64_t progress = part->backlog.progress;

    bool known = backlog_read(part->db, &part->backlog, err);
    part->looked_ms = clock_ms();
    if (known || !part->blind_ms)
        part->blind_ms = known ? 0 : part->looked_ms;
    if (part->backlog.progress != progress)
        part->moved_ms = part->looked_ms;
    return known;
}

/* Whether it is over; then `err` is filled unless all went well. */
static bool has_ended(const struct part *part, bool idle, struct error *err)
{
    const struct backlog *backlog = &part->backlog;
    int64_t still_ms = part->looked_ms - part->moved_ms;
    g_autofree char *failure = reason_without_response(backlog->failure);
    g_autofree char *waiting_cause = reason_without_response(backlog->waiting_cause);

    if (!backlog->has_ready && !backlog->has_waiting) {
        if (*backlog->failure)
            error_set(err, ERROR_FAILED, "events have failed, such as %s", failure);
    } else if (backlog->paused) {
        error_set(err, ERROR_FAILED, "publishing is paused");
        return !error_hint(err, "run `outbox resume`");
    } else if (!backlog->has_ready && idle && !part->troubled_ms &&
               part->looked_ms - part->parked_ms >= WAITING_PATIENCE_MS) {
        error_set(err, ERROR_FAILED, "events are still waiting for %s", waiting_cause);
    } else if (still_ms >= part->outbox->settings->publisher.lease_ms + SLOW_PATIENCE_MS) {
        error_set(err, ERROR_FAILED, "events are pending, and none has moved for %d s",
                  (int)(still_ms / 1000));
    } else {
        return false;
    }
    if (err->kind != ERROR_NONE)
        error_hint(err, "`outbox status` shows what is left, and why");
    return true;
}

static bool has_given_up(struct part *part, struct error *err)
{
    int64_t now_ms = clock_ms();

    if (outbox_is_ready(part->outbox, err))
        part->troubled_ms = 0;
    else if (!part->troubled_ms)
        part->troubled_ms = now_ms;
    return part->troubled_ms && now_ms - MAX(part->troubled_ms, part->moved_ms) >= trouble_patience_ms(part);
}

static bool is_over(struct part *part, struct error *err)
{
    uint64_t done =
        part->outbox->counters->published + part->outbox->counters->retried + part->outbox->counters->failed;
    bool idle = board_is_idle(part->outbox->board);
    struct cluster *cluster = part->outbox->common->cluster;

    if (done != part->done)
        part->moved_ms = part->looked_ms = clock_ms();
    if (cluster && cluster_is_creating(cluster))
        part->moved_ms = clock_ms();
    part->done = done;
    if (!idle)
        part->blind_ms = 0; /* a look may time out on a long history that the workers are crossing */
    if (has_given_up(part, err))
        return true;
    if (!board_has_begun(part->outbox->board) ||
        clock_ms() - part->looked_ms <
            (idle ? outbox_pace_ms(part->outbox, IDLE_LOOK_MS, BUSY_LOOK_MS) : BUSY_LOOK_MS))
        return false;
    if (!look(part, err))
        return part->looked_ms - part->blind_ms >= trouble_patience_ms(part);
    /* Time spent on a request that then failed does not count, or its events would get no second try. */
    if (part->parked_ms <= part->moved_ms && idle && !part->backlog.has_ready)
        part->parked_ms = part->looked_ms;
    *err = (struct error){0};
    if (!has_ended(part, idle, err))
        return false;
    /* Never a false all-clear: a table that looks empty proves nothing unless the conditions hold. */
    if (err->kind == ERROR_NONE && conditions_hold(part->db, part->outbox->settings, err))
        err->kind = ERROR_NONE;
    return true;
}

static struct part *part_of(struct drain *drain, struct outbox *outbox)
{
    struct part *part = g_hash_table_lookup(drain->parts, outbox);

    if (part)
        return part;
    if (!g_hash_table_contains(drain->hosts, outbox->entries))
        g_hash_table_insert(drain->hosts, (void *)outbox->entries,
                            outboxes_connect(outbox->entries, "drain", LOCK_MS));
    part = g_new(struct part, 1);
    *part = (struct part){
        outbox_ref(outbox),
        db_beside(g_hash_table_lookup(drain->hosts, outbox->entries), &outbox->settings->database),
        .moved_ms = clock_ms()};
    g_hash_table_insert(drain->parts, outbox, part);
    return part;
}

static void part_free(void *pointer)
{
    struct part *part = pointer;

    db_free(part->db);
    outbox_unref(part->outbox);
    g_free(part->outcome);
    g_free(part);
}

static void tend(struct part *part)
{
    struct error err = {0};

    if (part->outcome || !is_over(part, &err))
        return;
    if (err.kind != ERROR_NONE)
        error_name_outbox(&err, settings_label(part->outbox->settings));
    part->outcome = g_memdup2(&err, sizeof err);
    g_clear_pointer(&part->db, db_free);
}

/* `err` keeps the first failure, and the others are logged. */
static void gather_outcomes(struct drain *drain, const GPtrArray *outboxes, struct error *err)
{
    for (guint i = 0; i < outboxes->len; i++) {
        const struct error *outcome = part_of(drain, outboxes->pdata[i])->outcome;

        if (err->kind == ERROR_NONE)
            *err = *outcome;
        else if (outcome->kind != ERROR_NONE)
            log_warning("%s", outcome->message);
    }
}

/* Never a false all-clear: while the schemas cannot be listed, or none matches, the drain does not succeed.
 */
bool drain_is_over(struct drain *drain, struct error *err)
{
    g_autoptr(GPtrArray) outboxes = instance_list(drain->instance, err);
    int64_t began_ms = clock_ms();
    bool are_all_over = true;

    drain->doubted_ms = err->kind == ERROR_NONE ? 0 : drain->doubted_ms ?: began_ms;
    for (guint i = 0; i < outboxes->len; i++) {
        struct part *part = part_of(drain, outboxes->pdata[i]);

        if (clock_ms() - began_ms < ROUND_MS)
            tend(part);
        are_all_over &= part->outcome != NULL;
    }
    if (!are_all_over || (drain->doubted_ms && began_ms - drain->doubted_ms < TROUBLE_PATIENCE_MS))
        return false;
    if (outboxes->len == 0 && err->kind == ERROR_NONE)
        outboxes_none_found(err);
    gather_outcomes(drain, outboxes, err);
    return true;
}

struct drain *drain_new(struct instance *instance)
{
    struct drain *drain = g_new(struct drain, 1);

    *drain = (struct drain){instance, g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)db_free),
                            .parts = g_hash_table_new_full(NULL, NULL, NULL, part_free)};
    return drain;
}

void drain_free(struct drain *drain)
{
    if (!drain)
        return;
    g_hash_table_destroy(drain->parts);
    g_hash_table_destroy(drain->hosts);
    g_free(drain);
}
