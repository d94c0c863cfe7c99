#include "admin/alarm.h"

#include "admin/alarm_rules.h"
#include "admin/recorder.h"
#include "base/clock.h"
#include "base/reason.h"
#include "ops/inspect/status.h"
#include "ops/members.h"
#include "sink/http/http.h"

enum {
    FIRING_CHECK_MS = 5000,  /* between looks at the table while an alarm fires */
    CALM_CHECK_MS = 30000,   /* and while none does */
    CHECKS_PER_MAX_AGE = 10, /* unless alarm.max_age asks for more */
    SPACING_MS = 60000,
    WEBHOOK_TIMEOUT_MS = 4000,
    WEBHOOK_RETRY_MS = 6000,
};

struct alarm {
    const struct settings *settings;
    struct pool *pool;
    const struct counters *counters;
    const atomic_bool *is_stopping;

    uint64_t failures_noted;
    int64_t next_check_ms;
    int64_t resume_ms; /* after a failure */
    struct trouble check_trouble;
    struct trouble webhook_trouble;
    struct recorder *recorder; /* shares the looks at the table */
};

enum alarm_kind {
    FAILED_EVENTS,
    OLD_EVENTS,
    ALARM_KINDS
};

static const char *const names[ALARM_KINDS] = {"failed_events", "old_events"};

static bool is_faulty(enum alarm_kind kind, const json_t *status, const struct alarm_settings *settings)
{
    if (kind == FAILED_EVENTS)
        return member_number(status, "failed") > 0;
    return member_number(status, "oldest_age_seconds") * 1000 > (double)settings->max_age_ms;
}

static char *describe(enum alarm_kind kind, const json_t *status, bool firing)
{
    json_int_t failed = member_int(status, "failed");
    json_int_t held = member_int(status, "held_streams");
    json_int_t backlog = member_int(status, "backlog");

    if (!firing)
        return g_strdup(kind == FAILED_EVENTS ? "no failed event is left"
                                              : "no due event is older than alarm.max_age");
    if (kind == FAILED_EVENTS)
        return g_strdup_printf("%lld %s failed, and %lld %s held", failed,
                               failed == 1 ? "event has" : "events have", held,
                               held == 1 ? "stream is" : "streams are");
    return g_strdup_printf("the oldest due event has waited %lld s, in a backlog of %lld",
                           (json_int_t)member_number(status, "oldest_age_seconds"), backlog);
}

/* The likeliest cause, or NULL. Free it with g_free. */
static char *find_cause(struct db *db, enum alarm_kind kind, const json_t *status)
{
    if (kind == FAILED_EVENTS) {
        struct error ignored = {0};
        json_auto_t *failures = ops_failures(db, &ignored);

        return reason_without_response(member_first_text(failures, "causes", "error"));
    }
    const char *const candidates[] = {
        member_first_text(status, "instances", "trouble"),
        member_first_text(status, "pauses", "since") ? "publishing is paused" : NULL,
        member_first_text(status, "waiting", "cause"),
        member_first_text(status, "holds", "cause"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
        if (candidates[i])
            return reason_without_response(candidates[i]);
    return NULL;
}

/* Chat services render `text`, so the cause, which may quote an event, stays out of it. */
static char *compose(const char *outbox, enum alarm_kind kind, bool firing, const char *summary,
                     const char *cause, const json_t *status)
{
    static const char *const figures[] = {"table",        "time",    "failed",
                                          "held_streams", "backlog", "oldest_age_seconds"};
    g_autofree char *text = g_strdup_printf("outbox %s on %s: %s", firing ? "alarm" : "alarm cleared",
                                            outbox ?: member_text(status, "table"), summary);
    json_auto_t *message =
        json_pack("{s:s, s:s, s:s, s:s?, s:s*}", "text", text, "alarm", names[kind], "state",
                  firing ? "firing" : "cleared", "cause", cause, "outbox", outbox);

    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        json_object_set(message, figures[i], json_object_get(status, figures[i]));
    return json_dumps(message, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
}

static bool tell(struct alarm *alarm, struct db *db, enum alarm_kind kind, struct alarm_state *state,
                 bool firing, const json_t *status, struct error *err)
{
    g_autofree char *summary = describe(kind, status, firing);
    g_autofree char *cause = firing ? find_cause(db, kind, status) : NULL;
    g_autofree char *message = alarm->settings->alarm.url ? compose(settings_label(alarm->settings), kind,
                                                                    firing, summary, cause, status)
                                                          : NULL;
    bool won;

    if (!store_alarm_tell(db, names[kind], &(struct alarm_turn){state->revision, firing, message}, &won, err))
        return false;
    if (won && firing)
        log_error("alarm %s is firing: %s%s%s", names[kind], summary, cause ? ": " : "", cause ? cause : "");
    else if (won)
        log_info("alarm %s has cleared: %s", names[kind], summary);
    *state = (struct alarm_state){.firing = firing, .has_unsent = message != NULL};
    return true;
}

static bool take_message(struct alarm *alarm, enum alarm_kind kind, char **message, int64_t *revision,
                         struct error *err)
{
    g_autoptr(pool_loan) loan = pool_borrow(alarm->pool, ALARM_TIMEOUT_MS, err);

    return loan && store_alarm_take(loan_db(loan, alarm->settings), names[kind], WEBHOOK_RETRY_MS, message,
                                    revision, err);
}

/* It holds no connection while it waits for the receiver. */
static bool call_webhook(struct alarm *alarm, enum alarm_kind kind, struct error *err)
{
    static const char doing[] = "calling alarm.url";
    g_autofree char *message = NULL;
    int64_t revision;
    struct error refusal = {0};

    if (!take_message(alarm, kind, &message, &revision, err))
        return false;
    if (!message)
        return true;
    if (!webhook_post(alarm->settings->alarm.url, message, WEBHOOK_TIMEOUT_MS, &refusal)) {
        trouble_report(&alarm->webhook_trouble, doing, &refusal);
        return true;
    }
    trouble_clear(&alarm->webhook_trouble, doing);
    g_autoptr(pool_loan) loan = pool_borrow(alarm->pool, ALARM_TIMEOUT_MS, err);

    return loan && store_alarm_sent(loan_db(loan, alarm->settings), names[kind], revision, err);
}

static bool take_step(struct alarm *alarm, struct db *db, enum alarm_kind kind, struct alarm_state *state,
                      const json_t *status, struct error *err)
{
    const struct alarm_settings *settings = &alarm->settings->alarm;
    struct alarm_rule rule = {kind == FAILED_EVENTS, MIN(SPACING_MS, settings->max_age_ms)};
    enum alarm_step step = alarm_decide(&rule, state, is_faulty(kind, status, settings));

    switch (step) {
    case ALARM_WAIT:
        return true;
    case ALARM_NOTE:
        state->has_news = true;
        return store_alarm_note(db, names[kind], err);
    case ALARM_FORGET:
        return store_alarm_forget(db, names[kind], err);
    default:
        return tell(alarm, db, kind, state, step == ALARM_FIRE, status, err);
    }
}

static int64_t time_to_next_check(const struct alarm *alarm, const struct alarm_state *state)
{
    int64_t longest_ms = state->firing || state->has_unsent ? FIRING_CHECK_MS : CALM_CHECK_MS;

    if (state->has_news && !state->firing)
        return 0;
    return MIN(longest_ms, alarm->settings->alarm.max_age_ms / CHECKS_PER_MAX_AGE);
}

/* The states are read before the table, so that what one instance saw cannot undo a later word of another. */
static bool judge(struct alarm *alarm, struct alarm_state states[ALARM_KINDS], struct error *err)
{
    g_autoptr(pool_loan) loan = pool_borrow(alarm->pool, ALARM_TIMEOUT_MS, err);
    uint64_t failures = alarm->counters->failed;

    if (!loan)
        return false;
    struct db *db = loan_db(loan, alarm->settings);

    if (failures != alarm->failures_noted && !store_alarm_note(db, names[FAILED_EVENTS], err))
        return false;
    alarm->failures_noted = failures;
    for (int i = 0; i < ALARM_KINDS; i++)
        if (!store_alarm_read(db, names[i], &states[i], err))
            return false;
    json_auto_t *status = ops_figures(db, alarm->settings, err);

    for (int i = 0; status && i < ALARM_KINDS; i++)
        if (!take_step(alarm, db, i, &states[i], status, err))
            return false;
    if (status && !*alarm->is_stopping)
        recorder_note(alarm->recorder, db, status);
    return status != NULL;
}

static bool check(struct alarm *alarm, struct error *err)
{
    struct alarm_state states[ALARM_KINDS];
    int64_t wait_ms = CALM_CHECK_MS;

    alarm->next_check_ms = 0;
    if (!judge(alarm, states, err))
        return false;
    for (int i = 0; i < ALARM_KINDS; i++) {
        if (states[i].has_unsent && alarm->settings->alarm.url && !*alarm->is_stopping &&
            !call_webhook(alarm, i, err))
            return false;
        wait_ms = MIN(wait_ms, time_to_next_check(alarm, &states[i]));
    }
    alarm->next_check_ms = clock_ms() + wait_ms;
    return true;
}

void alarm_tick(struct alarm *alarm)
{
    static const char doing[] = "checking the alarms";
    struct error err = {0};

    if (clock_ms() < alarm->resume_ms ||
        (clock_ms() < alarm->next_check_ms && alarm->counters->failed == alarm->failures_noted))
        return;
    log_set_outbox(settings_label(alarm->settings));
    if (check(alarm, &err))
        trouble_clear(&alarm->check_trouble, doing);
    else if (!*alarm->is_stopping && !error_is_locked_out(&err))
        alarm->resume_ms = clock_ms() + trouble_report(&alarm->check_trouble, doing, &err);
    log_set_outbox(NULL);
}

struct alarm *alarm_new(const struct settings *outbox, struct pool *pool, struct ledger *ledger,
                        int64_t spread_ms, const atomic_bool *is_stopping)
{
    const struct counters *counters = ledger_counters(ledger, outbox->name);
    struct alarm *alarm = g_new(struct alarm, 1);
    int64_t most_ms = MIN(spread_ms, MIN(CALM_CHECK_MS, outbox->alarm.max_age_ms / CHECKS_PER_MAX_AGE));

    *alarm = (struct alarm){outboxes_ref(outbox),
                            pool,
                            counters,
                            is_stopping,
                            counters->failed,
                            .recorder = recorder_new(ledger, counters),
                            .next_check_ms = clock_ms() + (int64_t)(g_random_double() * (double)most_ms)};
    return alarm;
}

void alarm_free(struct alarm *alarm)
{
    recorder_free(alarm->recorder);
    outboxes_unref(alarm->settings);
    g_free(alarm);
}
