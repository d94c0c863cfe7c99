#include "instance/member.h"

#include "base/clock.h"
#include "base/text.h"
#include "instance/rates.h"
#include "instance/recovery.h"
#include "instance/setback.h"
#include "instance/share.h"
#include "instance/staffing.h"
#include "store/check/conditions.h"

#include <string.h>

/* Each is as for a few outboxes; outbox_pace_ms stretches it. */
enum {
    HEARTBEAT_MS = 2000,
    SURVEY_MS = 250,
    BUSY_LOOK_MS = 20,
    WATCH_MS = 10000,
    TROUBLED_WATCH_MS = 2000,
};

enum {
    MAX_SURVEY_MS = 5000,
    MAX_UNSETTLED_SURVEY_MS = 1000,
    MAX_WATCH_MS = 28000,
    MAX_TROUBLED_WATCH_MS = 10000,
    QUIET_MS = 10000,
    MAX_QUIET_LOOK_MS = 200,
    LEAVE_MS = 2500,
    LEAVE_RETRY_MS = 50,
    MAX_TROUBLE_CHARACTERS = 1000,
};

struct member {
    struct outbox *outbox;
    struct db *db;
    struct setback setback;
    int64_t due_ms;
    int64_t leaving_ms; /* since when it has tried to; else 0 */
    bool has_left;

    int64_t instance;
    struct table_facts facts;
    struct staffing staffing;
    GArray *leases;   /* scratch */
    GArray *findings; /* of the last watch */
    int owned;        /* as last logged */
    int listed;       /* how many leases the board had at the last survey */
    bool is_settled;  /* it then owned its share */

    struct horizon_finder finder;
    struct look look;
    bool looks_alone;
    int64_t last_number;
    int64_t moved_ms; /* when that last changed */
    int64_t era;

    bool must_recover;
    struct recovery *recovery; /* while a long one is under way */

    int64_t heartbeat_ms; /* when the last good one was asked for */
    uint64_t published;   /* by then */
    struct rates rates;
    int64_t next_heartbeat_ms;
    int64_t next_survey_ms;
    int64_t watched_ms; /* 0 if it has not yet */
};

static bool is_stopped(const struct member *member)
{
    const struct finding *problem = conditions_problem(member->findings);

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
static bool watch(struct member *member, struct error *err)
{
    GArray *findings = conditions_watch(member->db, member->outbox->settings, err);

    if (!findings)
        return false;
    for (guint i = 0; i < member->findings->len; i++)
        if (!has_finding(findings, &g_array_index(member->findings, struct finding, i)))
            log_cause_ends(&g_array_index(member->findings, struct finding, i).what);
    for (guint i = 0; i < findings->len; i++) {
        const struct finding *finding = &g_array_index(findings, struct finding, i);

        if (!has_finding(member->findings, finding))
            log_cause(finding->level == LEVEL_STOP ? "publishing stops" : "the table needs attention",
                      &finding->what);
    }
    if (conditions_problem(member->findings) && !conditions_problem(findings))
        log_info("the table is sound again");
    g_array_unref(member->findings);
    member->findings = findings;
    member->watched_ms = clock_ms();
    member->must_recover = true; /* which does nothing unless rows have come with numbers of their own */
    if (is_stopped(member))
        board_give_back(member->outbox->board, 0);
    return true;
}

static int64_t next_watch_ms(const struct member *member)
{
    struct error why;

    if (!member->watched_ms)
        return 0;
    return member->watched_ms +
           (board_is_healthy(member->outbox->board, &why)
                ? outbox_pace_ms(member->outbox, WATCH_MS, MAX_WATCH_MS)
                : outbox_pace_ms(member->outbox, TROUBLED_WATCH_MS, MAX_TROUBLED_WATCH_MS));
}

static bool beat(struct member *member, struct error *err)
{
    const struct outbox *outbox = member->outbox;
    int64_t now_ms = clock_ms();
    struct error why;
    struct heartbeat heartbeat = {.instance = member->instance,
                                  .published = outbox->counters->published,
                                  .stopped = is_stopped(member),
                                  .leases = member->leases};
    bool troubled = member->heartbeat_ms && outbox_has_trouble(outbox, &why);
    g_autofree char *cause = troubled ? error_text(&why) : NULL;
    g_autofree char *trouble = troubled ? text_cut(cause, MAX_TROUBLE_CHARACTERS) : NULL;
    g_autofree char *rates = rates_measure(&member->rates, outbox->common->ledger, outbox->counters, now_ms);

    heartbeat.trouble = trouble;
    heartbeat.rates = rates;
    heartbeat.rate = (double)(heartbeat.published - member->published) * 1000 /
                     (double)MAX(now_ms - member->heartbeat_ms, 1);
    board_list_leases(outbox->board, false, member->leases);
    if (!leases_heartbeat(member->db, outbox->settings, &heartbeat, &member->facts, err))
        return false;
    member->heartbeat_ms = now_ms;
    member->published = heartbeat.published;
    member->next_heartbeat_ms =
        now_ms + outbox_pace_ms(outbox, HEARTBEAT_MS, outbox->settings->publisher.lease_ms / 3);
    member->next_survey_ms = 0;

    /* Whatever changed the sequence may have broken a condition. */
    return member->facts.same_origin || is_stopped(member) || watch(member, err);
}

static bool recover(struct member *member, struct error *err)
{
    member->must_recover = !recovery_run(&member->recovery, member->db, member->outbox->settings, err);
    return !member->must_recover;
}

static bool acquire(struct member *member, int count, struct error *err)
{
    struct board *board = member->outbox->board;
    g_autoptr(GArray) taken = g_array_new(FALSE, FALSE, sizeof(struct lease));

    board_list_leases(board, true, member->leases);
    if (!recover(member, err) ||
        !leases_acquire(member->db, member->instance, count, member->leases, taken, err))
        return false;
    for (guint i = 0; i < taken->len; i++) {
        board_assign(board, &g_array_index(taken, struct lease, i));
        horizon_finder_reset(&member->finder);
        member->looks_alone = true;
    }
    return true;
}

static bool rebalance(struct member *member, const struct survey *survey, struct error *err)
{
    struct board *board = member->outbox->board;
    int share = share_of(member->facts.partitions, (const bool *)survey->distributed->data,
                         (int)survey->distributed->len, survey->self, g_str_hash(member->facts.deployment));
    int owned = board_count_owned(board);

    board_give_back(board, share);
    if (owned < share && survey->leased < member->facts.partitions && !acquire(member, share - owned, err))
        return false;
    owned = board_count_owned(board);
    if (owned != member->owned)
        log_info("owns %d of %d partitions, among %u instances", owned, member->facts.partitions,
                 survey->distributed->len);
    member->owned = owned;
    member->is_settled = owned == share;
    return true;
}

static bool act_on(struct member *member, const struct survey *survey, struct error *err)
{
    const struct outbox *outbox = member->outbox;
    int64_t trusted_until_ms = member->heartbeat_ms + outbox->settings->publisher.lease_ms;
    int lost = board_post_claims(outbox->board, survey->claims, trusted_until_ms, member->facts.deployment);

    if (lost > 0)
        log_warning("lost the leases of %d partitions", lost);
    outbox->counters->leases_lost += (uint64_t)lost;

    /* The heartbeat is what frees leases: those of the dead, and ours that no worker has any more. */
    board_list_leases(outbox->board, false, member->leases);
    if (survey->self < 0 || survey->has_dead_owner || survey->claims->len > member->leases->len)
        member->next_heartbeat_ms = MIN(member->next_heartbeat_ms, member->heartbeat_ms + BUSY_LOOK_MS);
    return survey->self < 0 || outbox->is_stopping || is_stopped(member) || rebalance(member, survey, err);
}

static int count_claims(struct member *member)
{
    board_list_leases(member->outbox->board, true, member->leases);
    return (int)member->leases->len;
}

static bool take_survey(struct member *member, struct error *err)
{
    struct survey survey;

    member->listed = count_claims(member);
    bool done = leases_survey(member->db, member->instance, &survey, err) && act_on(member, &survey, err);

    survey_clear(&survey);
    member->outbox->counters->partitions_owned = (uint64_t)board_count_owned(member->outbox->board);
    member->next_survey_ms =
        done ? clock_ms() + outbox_pace_ms(member->outbox, SURVEY_MS,
                                           member->is_settled ? MAX_SURVEY_MS : MAX_UNSETTLED_SURVEY_MS)
             : 0;
    return done;
}

static bool needs_look(struct member *member)
{
    return member->listed > 0 && !is_stopped(member) && !member->recovery;
}

static struct look *prepare_look(struct member *member)
{
    const struct horizon *horizon = &member->finder.horizon;

    member->look.settled = horizon->long_count == 0 ? horizon->number : HORIZON_UNKNOWN;
    return &member->look;
}

struct look *member_prepare_look(struct member *member)
{
    bool is_well = !member->setback.cause && !member->looks_alone;

    return is_well && needs_look(member) ? prepare_look(member) : NULL;
}

int64_t member_take_look(struct member *member)
{
    const struct look *look = &member->look;
    int64_t interval_ms = member->outbox->settings->publisher.poll_interval_ms;
    struct horizon_finder *finder = &member->finder;
    bool has_moved = look->last_number != member->last_number;
    bool went_back = finder->next_number != HORIZON_UNKNOWN && look->last_number < member->last_number;

    /* The positions in memory may be past new rows. */
    if (went_back) {
        board_give_back(member->outbox->board, 0);
        member->must_recover = true;
        member->due_ms = 0;
    }
    /* A restart gives prepared transactions new names, and the holders may not have been asked for. */
    if (went_back || (member->era && look->era != member->era))
        horizon_finder_reset(finder);
    else
        horizon_observe(finder, look->last_number, look->holders, clock_ms());
    board_post_sequence(member->outbox->board, &finder->horizon, look->last_number);
    member->last_number = look->last_number;
    member->era = look->era;
    if (has_moved) {
        member->moved_ms = clock_ms();
        return outbox_pace_ms(member->outbox, BUSY_LOOK_MS, interval_ms);
    }
    return clock_ms() - member->moved_ms < QUIET_MS
               ? interval_ms
               : outbox_pace_ms(member->outbox, interval_ms, MAX(interval_ms, MAX_QUIET_LOOK_MS));
}

void member_look_alone(struct member *member)
{
    member->looks_alone = true;
    member->due_ms = 0;
}

static bool look_alone(struct member *member, struct error *err)
{
    g_autoptr(GPtrArray) looks = g_ptr_array_new();

    g_ptr_array_add(looks, prepare_look(member));
    if (!leases_look(looks, err))
        return false;
    member_take_look(member);
    member->looks_alone = false;
    return true;
}

static bool step(struct member *member, bool *may_watch, struct error *err)
{
    if (*may_watch && clock_ms() >= next_watch_ms(member)) {
        *may_watch = false;
        if (!watch(member, err))
            return false;
    }
    if (clock_ms() >= member->next_heartbeat_ms && !beat(member, err))
        return false;
    if (member->must_recover && !is_stopped(member) && !recover(member, err))
        return false;
    while (clock_ms() >= member->next_survey_ms || count_claims(member) != member->listed)
        if (!take_survey(member, err))
            return false;
    return !member->looks_alone || !needs_look(member) || look_alone(member, err);
}

static void take_step(struct member *member, bool *may_watch)
{
    struct error err;

    member->due_ms = INT64_MAX;
    bool done = step(member, may_watch, &err);
    const struct finding *problem = conditions_problem(member->findings);

    /* A condition that is broken tells more than the statement that fails for it. */
    if (problem && !done && err.kind != ERROR_UNAVAILABLE)
        err = problem->what;
    setback_note(&member->setback, "keeping the leases", done ? NULL : &err);
    if (done || member->setback.cause)
        board_check_in(member->outbox->board, BOARD_KEEPER, NULL,
                       member->setback.cause
                           ?: problem ? &problem->what
                                      : NULL);
    member->due_ms = done ? MIN(MIN(member->due_ms, next_watch_ms(member)),
                                MIN(member->next_heartbeat_ms, member->next_survey_ms))
                          : member->setback.resume_ms;
}

/* A lock is waited out for a while, or the next owner would wait for the leases to end. */
static void leave(struct member *member)
{
    struct error err;

    member->leaving_ms = member->leaving_ms ?: clock_ms();
    member->due_ms = clock_ms() + LEAVE_RETRY_MS;
    if (member->heartbeat_ms && !leases_leave(member->db, member->instance, &err)) {
        if (error_is_locked_out(&err) && clock_ms() - member->leaving_ms < LEAVE_MS)
            return;
        log_warning("cannot hand the partitions back, so their leases must run out: %s", err.message);
    }
    member->heartbeat_ms = 0;
    member->has_left = !recovery_is_under_way(member->recovery);
}

int64_t member_turn(struct member *member, bool *may_watch)
{
    struct outbox *outbox = member->outbox;
    int64_t now_ms = clock_ms();

    staffing_review(&member->staffing, outbox, now_ms);
    if (board_take_news(outbox->board, BOARD_KEEPER))
        member->due_ms = member->next_survey_ms = 0;
    if (now_ms < member->due_ms)
        return member->due_ms;
    log_set_outbox(settings_label(outbox->settings));
    if (outbox->is_stopping && board_is_deserted(outbox->board))
        leave(member);
    else if (member->watched_ms || *may_watch)
        take_step(member, may_watch);
    return member->due_ms;
}

bool member_has_left(const struct member *member)
{
    return member->has_left;
}

struct member *member_new(struct outbox *outbox, struct db *host)
{
    struct member *member = g_new0(struct member, 1);

    member->outbox = outbox;
    member->db = db_beside(host, &outbox->settings->database);
    member->instance = leases_random_id();
    member->published = outbox->counters->published;
    member->leases = g_array_new(FALSE, FALSE, sizeof(struct lease));
    member->findings = g_array_new(FALSE, FALSE, sizeof(struct finding));
    member->look = (struct look){member->db, .holders = g_array_new(FALSE, FALSE, sizeof(struct holder))};
    horizon_finder_init(&member->finder);
    return member;
}

void member_free(struct member *member)
{
    recovery_await(member->recovery);
    horizon_finder_destroy(&member->finder);
    g_array_unref(member->look.holders);
    g_array_unref(member->findings);
    g_array_unref(member->leases);
    rates_clear(&member->rates);
    setback_destroy(&member->setback);
    db_free(member->db);
    outbox_unref(member->outbox);
    g_free(member);
}
