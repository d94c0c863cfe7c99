#include "instance/keeper.h"

#include "base/clock.h"
#include "base/text.h"
#include "base/thread.h"
#include "instance/share.h"
#include "instance/staffing.h"
#include "sink/kafka/renewer.h"
#include "store/check/conditions.h"
#include "store/leases.h"

#include <string.h>

enum {
    SURVEY_MS = 250,
    WATCH_MS = 10000,
    TROUBLED_WATCH_MS = 2000,
    MAX_HEARTBEAT_MS = 2000,
    BUSY_LOOK_MS = 20,
    MAX_TROUBLE_CHARACTERS = 1000,
    LONG_RECOVERY_MS = 1800000,
};

static const char doing[] = "keeping the leases";

struct keeper {
    const struct shared *shared;
    pthread_t thread;
    _Atomic bool ending;

    struct db *db;
    int64_t instance;
    struct table_facts facts;
    struct horizon_finder finder;
    struct staffing staffing;
    int64_t last_number;
    int64_t era;
    GArray *leases; /* scratch */
    bool must_recover;
    GArray *findings; /* of the last watch */
    int owned;        /* as last logged */
    int listed;       /* how many leases the board had at the last survey */

    int64_t heartbeat_ms; /* when the last good one was asked for */
    uint64_t published;   /* by then */
    int64_t next_heartbeat_ms;
    int64_t next_survey_ms;
    int64_t next_look_ms;
    int64_t watched_ms; /* 0 if it is to watch at once */
};

static bool is_stopped(const struct keeper *keeper)
{
    const struct finding *problem = conditions_problem(keeper->findings);

    return problem && problem->level == LEVEL_STOP;
}

static bool has_finding(const GArray *findings, const struct finding *sought)
{
    for (guint i = 0; i < findings->len; i++)
        if (strcmp(g_array_index(findings, struct finding, i).what.message, sought->what.message) == 0)
            return true;
    return false;
}

/* Tests the conditions, and logs each finding once, when it comes and when it goes. */
static bool watch(struct keeper *keeper, struct error *err)
{
    GArray *findings = conditions_test(keeper->db, keeper->shared->settings, err);

    if (!findings)
        return false;
    for (guint i = 0; i < keeper->findings->len; i++)
        if (!has_finding(findings, &g_array_index(keeper->findings, struct finding, i)))
            log_cause_ends(&g_array_index(keeper->findings, struct finding, i).what);
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);

        if (!has_finding(keeper->findings, finding))
            log_cause(finding->level == LEVEL_STOP ? "publishing stops" : "the table needs attention",
                      &finding->what);
    }
    if (conditions_problem(keeper->findings) && !conditions_problem(findings))
        log_info("the table is sound again");
    g_array_unref(keeper->findings);
    keeper->findings = findings;
    keeper->watched_ms = clock_ms();
    keeper->must_recover = true; /* which does nothing unless rows have come with numbers of their own */
    if (is_stopped(keeper))
        board_give_back(keeper->shared->board, 0);
    return true;
}

static bool watch_is_due(const struct keeper *keeper)
{
    struct error why;
    bool healthy = board_is_healthy(keeper->shared->board, &why);

    return !keeper->watched_ms || clock_ms() - keeper->watched_ms >= (healthy ? WATCH_MS : TROUBLED_WATCH_MS);
}

/* The worst of what `status` should show. */
static bool has_trouble(const struct shared *shared, struct error *why)
{
    return !shared_is_ready(shared, why) || renewer_is_failing(&shared->settings->kafka, why) ||
           board_has_warning(shared->board, why);
}

static bool beat(struct keeper *keeper, struct error *err)
{
    const struct shared *shared = keeper->shared;
    int64_t now_ms = clock_ms();
    struct error why;
    struct heartbeat heartbeat = {.instance = keeper->instance,
                                  .published = shared->counters->published,
                                  .stopped = is_stopped(keeper),
                                  .leases = keeper->leases};
    bool troubled = keeper->heartbeat_ms && has_trouble(shared, &why);
    g_autofree char *cause = troubled ? error_text(&why) : NULL;
    g_autofree char *trouble = troubled ? text_cut(cause, MAX_TROUBLE_CHARACTERS) : NULL;

    heartbeat.trouble = trouble;
    heartbeat.rate = (double)(heartbeat.published - keeper->published) * 1000 /
                     (double)MAX(now_ms - keeper->heartbeat_ms, 1);
    board_list_leases(shared->board, false, keeper->leases);
    if (!leases_heartbeat(keeper->db, shared->settings, &heartbeat, &keeper->facts, err))
        return false;
    keeper->heartbeat_ms = now_ms;
    keeper->published = heartbeat.published;
    keeper->next_heartbeat_ms = now_ms + MIN(shared->settings->publisher.lease_ms / 3, MAX_HEARTBEAT_MS);
    keeper->next_survey_ms = 0;

    /* Whatever changed the sequence may have broken a condition. */
    return keeper->facts.same_origin || is_stopped(keeper) || watch(keeper, err);
}

static bool recover(struct keeper *keeper, struct error *err)
{
    bool had_to;
    bool recovered = leases_recover(keeper->db, &had_to, err);

    /* It reads the whole table, if it has to at all. */
    if (!recovered && strcmp(err->code, "57014") == 0) {
        struct db *patient = db_new(&keeper->shared->settings->database, "recovery", DB_PLANS_FREE);

        db_set_timeout(patient, LONG_RECOVERY_MS);
        recovered = leases_recover(patient, &had_to, err);
        db_free(patient);
    }
    if (had_to)
        log_warning("the table was restored or its sequence went back, so it is scanned from the start");
    keeper->must_recover = !recovered;
    return recovered;
}

static bool acquire(struct keeper *keeper, int count, struct error *err)
{
    struct board *board = keeper->shared->board;
    g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(struct lease));

    board_list_leases(board, true, keeper->leases);
    if (!recover(keeper, err) ||
        !leases_acquire(keeper->db, keeper->instance, count, keeper->leases, taken, err))
        return false;
    for (guint i = 0; i < taken->len; i++) {
        board_assign(board, &g_array_index(taken, struct lease, i));
        horizon_finder_reset(&keeper->finder);
        keeper->next_look_ms = 0;
    }
    return true;
}

static bool rebalance(struct keeper *keeper, const struct survey *survey, struct error *err)
{
    struct board *board = keeper->shared->board;
    int share = share_of(keeper->facts.partitions, (const bool *)survey->distributed->data,
                         (int)survey->distributed->len, survey->self);
    int owned = board_count_owned(board);

    board_give_back(board, share);
    if (owned < share && survey->leased < keeper->facts.partitions && !acquire(keeper, share - owned, err))
        return false;
    owned = board_count_owned(board);
    if (owned != keeper->owned)
        log_info("owns %d of %d partitions, among %u instances", owned, keeper->facts.partitions,
                 survey->distributed->len);
    keeper->owned = owned;
    return true;
}

static bool act_on(struct keeper *keeper, const struct survey *survey, struct error *err)
{
    const struct shared *shared = keeper->shared;
    int64_t trusted_until_ms = keeper->heartbeat_ms + shared->settings->publisher.lease_ms;
    int lost = board_post_claims(shared->board, survey->claims, trusted_until_ms, keeper->facts.deployment);

    if (lost > 0)
        log_warning("lost the leases of %d partitions", lost);
    shared->counters->leases_lost += (uint64_t)lost;

    /* The heartbeat is what frees leases: those of the dead, and ours that no worker has any more. */
    board_list_leases(shared->board, false, keeper->leases);
    if (survey->self < 0 || survey->has_dead_owner || survey->claims->len > keeper->leases->len)
        keeper->next_heartbeat_ms = MIN(keeper->next_heartbeat_ms, keeper->heartbeat_ms + BUSY_LOOK_MS);
    return survey->self < 0 || board_is_stopping(shared->board) || is_stopped(keeper) ||
           rebalance(keeper, survey, err);
}

static int count_claims(struct keeper *keeper)
{
    board_list_leases(keeper->shared->board, true, keeper->leases);
    return (int)keeper->leases->len;
}

static bool take_survey(struct keeper *keeper, struct error *err)
{
    struct survey survey;

    keeper->listed = count_claims(keeper);
    bool done = leases_survey(keeper->db, keeper->instance, &survey, err) && act_on(keeper, &survey, err);

    survey_clear(&survey);
    keeper->shared->counters->partitions_owned = (uint64_t)board_count_owned(keeper->shared->board);
    keeper->next_survey_ms = done ? clock_ms() + SURVEY_MS : 0;
    return done;
}

static bool look(struct keeper *keeper, struct error *err)
{
    int64_t interval_ms = keeper->shared->settings->publisher.poll_interval_ms;
    struct horizon_finder *finder = &keeper->finder;
    g_autoptr(GArray) holders = g_array_new(FALSE, FALSE, sizeof(struct holder));
    struct sequence_state now = {.holders = holders};
    int64_t settled = finder->horizon.long_count == 0 ? finder->horizon.number : HORIZON_UNKNOWN;

    if (!leases_look(keeper->db, settled, &now, err))
        return false;
    bool went_back = finder->next_number != HORIZON_UNKNOWN && now.last_number < keeper->last_number;

    /* The positions in memory may be past new rows. */
    if (went_back) {
        board_give_back(keeper->shared->board, 0);
        keeper->must_recover = true;
    }
    /* A restart gives prepared transactions new names, and the holders may not have been asked for. */
    if (went_back || (keeper->era && now.era != keeper->era))
        horizon_finder_reset(finder);
    else
        horizon_observe(finder, now.last_number, holders, clock_ms());
    board_post_sequence(keeper->shared->board, &finder->horizon, now.last_number);
    keeper->next_look_ms =
        clock_ms() + (now.last_number == keeper->last_number ? interval_ms : MIN(interval_ms, BUSY_LOOK_MS));
    keeper->last_number = now.last_number;
    keeper->era = now.era;
    return true;
}

static bool step(struct keeper *keeper, struct error *err)
{
    if (watch_is_due(keeper) && !watch(keeper, err))
        return false;
    if (clock_ms() >= keeper->next_heartbeat_ms && !beat(keeper, err))
        return false;
    if (keeper->must_recover && !is_stopped(keeper) && !recover(keeper, err))
        return false;
    if ((clock_ms() >= keeper->next_survey_ms || count_claims(keeper) != keeper->listed) &&
        !take_survey(keeper, err))
        return false;
    if (count_claims(keeper) == 0 || is_stopped(keeper))
        keeper->next_look_ms = keeper->next_survey_ms;
    return clock_ms() < keeper->next_look_ms || look(keeper, err);
}

static void keep(void *argument)
{
    struct keeper *keeper = argument;
    struct board *board = keeper->shared->board;
    struct trouble trouble = {0};
    struct error err;

    while (!keeper->ending) {
        bool done = step(keeper, &err);
        int64_t next_ms = MIN(keeper->next_heartbeat_ms, MIN(keeper->next_survey_ms, keeper->next_look_ms));
        const struct finding *problem = conditions_problem(keeper->findings);

        /* A condition that is broken tells more than the statement that fails for it. */
        if (problem && (done || err.kind != ERROR_UNAVAILABLE))
            err = problem->what;
        board_check_in(board, BOARD_KEEPER, NULL, done && !problem ? NULL : &err);
        staffing_review(&keeper->staffing, keeper->shared, clock_ms());
        if (done)
            trouble_clear(&trouble, doing);
        waker_sleep(board_waker(board, BOARD_KEEPER),
                    done ? next_ms - clock_ms() : trouble_report(&trouble, doing, &err));
    }
    if (keeper->heartbeat_ms && !leases_leave(keeper->db, keeper->instance, &err))
        log_warning("cannot hand the partitions back, so their leases must run out: %s", err.message);
}

struct keeper *keeper_start(const struct shared *shared)
{
    struct keeper *keeper = g_new0(struct keeper, 1);

    keeper->shared = shared;
    keeper->db = db_new(&shared->settings->database, "keeper", DB_PLANS_INDEXED);
    keeper->instance = leases_random_id();
    keeper->published = shared->counters->published;
    keeper->leases = g_array_new(FALSE, FALSE, sizeof(struct lease));
    keeper->findings = g_array_new(FALSE, FALSE, sizeof(struct finding));
    horizon_finder_init(&keeper->finder);
    keeper->thread = thread_start("keeper", keep, keeper);
    return keeper;
}

void keeper_stop(struct keeper *keeper)
{
    keeper->ending = true;
    waker_wake(board_waker(keeper->shared->board, BOARD_KEEPER));
    pthread_join(keeper->thread, NULL);
    horizon_finder_destroy(&keeper->finder);
    g_array_unref(keeper->findings);
    g_array_unref(keeper->leases);
    db_free(keeper->db);
    g_free(keeper);
}
