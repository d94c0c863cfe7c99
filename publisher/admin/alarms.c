#include "admin/alarms.h"

#include "admin/alarm_rules.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/reason.h"
#include "base/thread.h"
#include "base/waker.h"
#include "ops/inspect/status.h"
#include "ops/members.h"
#include "sink/http/http.h"

enum {
    TICK_MS = 1000,          /* a look at our own count of failures, which costs no statement */
    FIRING_CHECK_MS = 5000,  /* between looks at the table while an alarm fires */
    CALM_CHECK_MS = 30000,   /* and while none does */
    CHECKS_PER_MAX_AGE = 10, /* unless alarm.max_age asks for more */
    SPACING_MS = 60000,
    WEBHOOK_TIMEOUT_MS = 4000,
    WEBHOOK_RETRY_MS = 6000,
};

struct alarms {
    const struct settings *settings;
    const struct counters *counters;
    atomic_bool stopping;
    struct waker waker;
    pthread_t thread;

    struct db *db;
    uint64_t failures_noted;
    int64_t next_check_ms;
    struct trouble check_trouble;
    struct trouble webhook_trouble;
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

static const char *first_text(const json_t *report, const char *list, const char *member)
{
    const json_t *items = json_object_get(report, list);
    const char *text = NULL;

    for (size_t i = 0; !text && i < json_array_size(items); i++)
        text = member_text(json_array_get(items, i), member);
    return text;
}

/* The likeliest cause, or NULL. Free it with g_free. */
static char *find_cause(struct db *db, enum alarm_kind kind, const json_t *status)
{
    if (kind == FAILED_EVENTS) {
        struct error ignored = {0};
        json_auto_t *failures = ops_failures(db, &ignored);

        return reason_without_response(first_text(failures, "causes", "error"));
    }
    const char *const candidates[] = {
        first_text(status, "instances", "trouble"),
        first_text(status, "pauses", "since") ? "publishing is paused" : NULL,
        first_text(status, "waiting", "cause"),
        first_text(status, "holds", "cause"),
    };
    for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
        if (candidates[i])
            return reason_without_response(candidates[i]);
    return NULL;
}

/* Chat services render `text`, so the cause, which may quote an event, stays out of it. */
static char *compose(enum alarm_kind kind, bool firing, const char *summary, const char *cause,
                     const json_t *status)
{
    static const char *const figures[] = {"table",        "time",    "failed",
                                          "held_streams", "backlog", "oldest_age_seconds"};
    g_autofree char *text = g_strdup_printf("outbox %s on %s: %s", firing ? "alarm" : "alarm cleared",
                                            member_text(status, "table"), summary);
    json_auto_t *message = json_pack("{s:s, s:s, s:s, s:s?}", "text", text, "alarm", names[kind], "state",
                                     firing ? "firing" : "cleared", "cause", cause);

    for (size_t i = 0; i < G_N_ELEMENTS(figures); i++)
        json_object_set(message, figures[i], json_object_get(status, figures[i]));
    return json_dumps(message, JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(15));
}

static bool tell(struct alarms *alarms, enum alarm_kind kind, struct alarm_state *state, bool firing,
                 const json_t *status, struct error *err)
{
    g_autofree char *summary = describe(kind, status, firing);
    g_autofree char *cause = firing ? find_cause(alarms->db, kind, status) : NULL;
    g_autofree char *message =
        alarms->settings->alarm.url ? compose(kind, firing, summary, cause, status) : NULL;
    bool won;

    if (!store_alarm_tell(alarms->db, names[kind], &(struct alarm_turn){state->revision, firing, message},
                          &won, err))
        return false;
    if (won && firing)
        log_error("alarm %s is firing: %s%s%s", names[kind], summary, cause ? ": " : "", cause ? cause : "");
    else if (won)
        log_info("alarm %s has cleared: %s", names[kind], summary);
    *state = (struct alarm_state){.firing = firing, .has_unsent = message != NULL};
    return true;
}

static bool call_webhook(struct alarms *alarms, enum alarm_kind kind, struct error *err)
{
    static const char doing[] = "calling alarm.url";
    g_autofree char *message = NULL;
    int64_t revision;
    struct error refusal = {0};

    if (!store_alarm_take(alarms->db, names[kind], WEBHOOK_RETRY_MS, &message, &revision, err))
        return false;
    if (!message)
        return true;
    if (!webhook_post(alarms->settings->alarm.url, message, WEBHOOK_TIMEOUT_MS, &refusal)) {
        trouble_report(&alarms->webhook_trouble, doing, &refusal);
        return true;
    }
    trouble_clear(&alarms->webhook_trouble, doing);
    return store_alarm_sent(alarms->db, names[kind], revision, err);
}

static bool take_step(struct alarms *alarms, enum alarm_kind kind, struct alarm_state *state,
                      const json_t *status, struct error *err)
{
    const struct alarm_settings *settings = &alarms->settings->alarm;
    struct alarm_rule rule = {kind == FAILED_EVENTS, MIN(SPACING_MS, settings->max_age_ms)};
    enum alarm_step step = alarm_decide(&rule, state, is_faulty(kind, status, settings));

    switch (step) {
    case ALARM_WAIT:
        return true;
    case ALARM_NOTE:
        state->has_news = true;
        return store_alarm_note(alarms->db, names[kind], err);
    case ALARM_FORGET:
        return store_alarm_forget(alarms->db, names[kind], err);
    default:
        return tell(alarms, kind, state, step == ALARM_FIRE, status, err);
    }
}

static int64_t time_to_next_check(const struct alarms *alarms, const struct alarm_state *state)
{
    int64_t longest_ms = state->firing || state->has_unsent ? FIRING_CHECK_MS : CALM_CHECK_MS;

    if (state->has_news && !state->firing)
        return 0;
    return MIN(longest_ms, alarms->settings->alarm.max_age_ms / CHECKS_PER_MAX_AGE);
}

/* The states are read before the table, so that what one instance saw cannot undo a later word of another. */
static bool check(struct alarms *alarms, struct error *err)
{
    struct alarm_state states[ALARM_KINDS];
    int64_t wait_ms = CALM_CHECK_MS;

    for (int i = 0; i < ALARM_KINDS; i++)
        if (!store_alarm_read(alarms->db, names[i], &states[i], err))
            return false;
    json_auto_t *status = ops_status(alarms->db, err);
    if (!status)
        return false;
    for (int i = 0; i < ALARM_KINDS; i++) {
        if (!take_step(alarms, i, &states[i], status, err))
            return false;
        wait_ms = MIN(wait_ms, time_to_next_check(alarms, &states[i]));
    }
    for (int i = 0; i < ALARM_KINDS && alarms->settings->alarm.url && !alarms->stopping; i++)
        if (states[i].has_unsent && !call_webhook(alarms, i, err))
            return false;
    alarms->next_check_ms = clock_ms() + wait_ms;
    return true;
}

static bool tick(struct alarms *alarms, struct error *err)
{
    uint64_t failures = alarms->counters->failed;

    if (failures != alarms->failures_noted) {
        if (!store_alarm_note(alarms->db, names[FAILED_EVENTS], err))
            return false;
        alarms->failures_noted = failures;
        alarms->next_check_ms = 0;
    }
    return clock_ms() < alarms->next_check_ms || check(alarms, err);
}

static void watch(void *argument)
{
    static const char doing[] = "checking the alarms";
    struct alarms *alarms = argument;

    for (waker_sleep(&alarms->waker, TICK_MS); !alarms->stopping;) {
        struct error err = {0};
        int wait_ms = TICK_MS;

        if (tick(alarms, &err))
            trouble_clear(&alarms->check_trouble, doing);
        else if (!alarms->stopping)
            wait_ms += trouble_report(&alarms->check_trouble, doing, &err);
        waker_sleep(&alarms->waker, wait_ms);
    }
}

struct alarms *alarms_start(const struct settings *settings, const struct counters *counters)
{
    struct alarms *alarms = g_new0(struct alarms, 1);

    alarms->settings = settings;
    alarms->counters = counters;
    alarms->failures_noted = counters->failed;
    alarms->db = db_new(&settings->database, "alarms", DB_PLANS_INDEXED);
    waker_init(&alarms->waker);
    alarms->thread = thread_start("alarms", watch, alarms);
    return alarms;
}

void alarms_wind_down(struct alarms *alarms)
{
    if (!alarms)
        return;
    alarms->stopping = true;
    waker_wake(&alarms->waker);
}

void alarms_stop(struct alarms *alarms)
{
    if (!alarms)
        return;
    alarms_wind_down(alarms);
    pthread_join(alarms->thread, NULL);
    waker_destroy(&alarms->waker);
    db_free(alarms->db);
    g_free(alarms);
}
