#include "daemon/daemon.h"

#include "admin/admin.h"
#include "admin/alarms.h"
#include "base/clock.h"
#include "daemon/drain.h"
#include "daemon/signals.h"

enum {
    LAST_STATEMENT_MS = INSTANCE_GRACE_MS - 700
};

struct daemon {
    struct counters counters;
    struct instance *instance; /* NULL if publishing is not enabled */
    struct alarms *alarms;
    struct admin *admin;

    GMutex lock;            /* keeps a readiness check from an instance that is being started or stopped */
    const char *transition; /* "starting", "stopping" or NULL */
};

static bool is_ready(void *context, struct error *err)
{
    struct daemon *daemon = context;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&daemon->lock);

    if (daemon->transition)
        return error_set(err, ERROR_UNAVAILABLE, "the instance is %s", daemon->transition);
    return !daemon->instance || instance_is_ready(daemon->instance, err);
}

static void set_transition(struct daemon *daemon, const char *transition)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&daemon->lock);

    daemon->transition = transition;
}

/* A table that is not there will not come by itself; a server that is away may. */
static bool check_table(const struct settings *settings, struct error *err)
{
    struct db *db = db_new(&settings->database, "run", DB_PLANS_FREE);
    bool may_start = db_renew_layout(db, err) || err->kind == ERROR_UNAVAILABLE;

    db_free(db);
    return may_start;
}

static bool start(struct daemon *daemon, const struct settings *settings, bool drain, struct error *err)
{
    const struct publisher_settings *publisher = &settings->publisher;

    if (!publisher->enabled && drain)
        return error_set(err, ERROR_FAILED, "publisher.enabled is false, so nothing is drained");

    /* First, so that /healthz answers while a silent database is waited for. */
    if (settings->admin.listen &&
        !(daemon->admin =
              admin_start(settings, &daemon->counters, (struct readiness_check){is_ready, daemon}, err)))
        return false;
    if (!publisher->enabled) {
        log_info("publisher.enabled is false: nothing is published or purged");
    } else {
        if (!check_table(settings, err))
            return false;
        log_info("outbox %s starts as \"%s\", with %d workers", OUTBOX_VERSION, publisher->name,
                 publisher->workers);
        if (!(daemon->instance = instance_start(settings, &daemon->counters, err)))
            return false;
        daemon->alarms = alarms_start(settings, &daemon->counters);
    }
    set_transition(daemon, NULL);
    return true;
}

static void stop(struct daemon *daemon, bool succeeded)
{
    signals_exit_after(INSTANCE_GRACE_MS, succeeded ? 0 : 1);
    db_set_last_deadline(clock_ms() + LAST_STATEMENT_MS);
    set_transition(daemon, "stopping");
    alarms_wind_down(daemon->alarms);
    instance_stop(daemon->instance);
    alarms_stop(daemon->alarms);
    admin_stop(daemon->admin);
}

static bool serve(struct daemon *daemon, const struct settings *settings, bool drain, struct error *err)
{
    if (!drain) {
        while (!signals_await_stop(G_MAXINT))
            continue;
        log_info("stopping");
        return true;
    }
    struct db *db = db_new(&settings->database, "drain", DB_PLANS_INDEXED);
    bool drained = drain_await(daemon->instance, settings, &daemon->counters, db, err);

    db_free(db);
    if (!drained)
        log_warning("stopping: %s", err->message);
    return drained;
}

bool daemon_run(const struct settings *settings, bool drain, struct error *err)
{
    struct daemon daemon = {.transition = "starting"};

    signals_hold();
    counters_init(&daemon.counters);
    bool started = start(&daemon, settings, drain, err);
    bool succeeded = started && serve(&daemon, settings, drain, err);

    stop(&daemon, succeeded);
    if (started)
        log_info("stopped, after publishing %" G_GUINT64_FORMAT " events",
                 (uint64_t)daemon.counters.published);
    return succeeded;
}
