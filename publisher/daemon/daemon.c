#include "daemon/daemon.h"

#include "admin/admin.h"
#include "base/clock.h"
#include "daemon/service.h"
#include "daemon/signals.h"
#include "ops/pool.h"

enum {
    LAST_STATEMENT_MS = INSTANCE_GRACE_MS - 700,
    WATCH_MS = 1000,
    REFUSED_WATCH_MS = 5000,
    MONITOR_LOCK_MS = 100,
};

/* What asks for a reload. Each is refused on its own: a new secret does not mend a mistake in the file. */
enum reason {
    REASON_SIGNAL,
    REASON_SECRET,
    REASON_COUNT,
};

struct daemon {
    bool drains;
    const char *listen; /* as at the start */
    struct ledger ledger;
    struct admin *admin;
    int64_t watch_ms; /* when to look at the files with secrets again */
    struct error refusals[REASON_COUNT];

    GMutex lock;             /* guards changes of these two against a readiness check */
    struct service *service; /* NULL during a transition */
    const char *transition;  /* "starting" or "stopping" */
};

static bool is_ready(void *context, GHashTable *ready, struct error *err)
{
    struct daemon *daemon = context;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&daemon->lock);

    return daemon->service ? service_is_ready(daemon->service, ready, err)
                           : error_set(err, ERROR_UNAVAILABLE, "the instance is %s", daemon->transition);
}

/* Stops the one that was there. */
static void replace_service(struct daemon *daemon, struct service *service)
{
    struct service *old = daemon->service;

    g_mutex_lock(&daemon->lock);
    daemon->service = service;
    daemon->transition = "stopping";
    g_mutex_unlock(&daemon->lock);
    service_stop(old);
}

static GPtrArray *open_monitors(const struct config *config)
{
    return pools_new(config_databases(config), "monitor", 1, MONITOR_LOCK_MS);
}

static bool apply(struct daemon *daemon, struct config *config, struct error *err)
{
    const struct settings *settings = config_settings(config);

    if (!config_check(config, USES_EVERYTHING, err) ||
        (daemon->admin && !admin_check(&settings->admin, err)) ||
        !service_may_yield(daemon->service, config, err))
        return false;
    g_autoptr(GPtrArray) monitors = open_monitors(config);
    struct service *service = service_start(config, monitors, &daemon->ledger, daemon->drains, err);

    if (!service)
        return false;
    config_apply_to_log(config);
    if (g_strcmp0(settings->admin.listen, daemon->listen) != 0)
        log_warning("admin.listen has changed, which needs a restart");
    if (daemon->admin)
        admin_reload(daemon->admin, config, monitors);
    service_await(service);
    replace_service(daemon, service);
    if (service->instance)
        instance_hurry(service->instance);
    daemon->ledger.reloads++;
    return true;
}

/* For `status` and the metrics. */
static void show_refusals(struct daemon *daemon)
{
    const struct error *refusal = &daemon->refusals[REASON_SIGNAL];

    if (refusal->kind == ERROR_NONE)
        refusal = &daemon->refusals[REASON_SECRET];
    daemon->ledger.is_reload_refused = refusal->kind != ERROR_NONE;
    if (daemon->service->instance)
        instance_warn(daemon->service->instance, refusal);
}

/* A secret is tried again and again, and logged only the first time. */
static void refuse(struct error *refusal, enum reason reason, const struct error *cause)
{
    bool is_news = reason == REASON_SIGNAL || refusal->kind == ERROR_NONE;

    error_set(refusal, ERROR_FAILED, "%s is refused, and the old one stays at work: %s",
              reason == REASON_SIGNAL ? "the new configuration" : "a new secret", cause->message);
    error_hint(refusal, "%s", cause->hint);
    g_autofree char *text = error_text(refusal);

    if (is_news)
        log_error("%s", text);
}

static bool reload(struct daemon *daemon, enum reason reason, const char *why)
{
    struct error err = {0};
    struct config *config = config_load_again(daemon->service->config, reason == REASON_SIGNAL, &err);
    bool is_applied = config && apply(daemon, config, &err);

    config_unref(config);
    if (is_applied) {
        daemon->refusals[reason].kind = ERROR_NONE;
        log_info("reloaded the configuration, %s", why);
    } else {
        refuse(&daemon->refusals[reason], reason, &err);
    }
    return is_applied;
}

static void watch_secrets(struct daemon *daemon)
{
    const char *path = config_changed_file(daemon->service->config);
    g_autofree char *why = path ? g_strdup_printf("as %s has changed", path) : NULL;

    if (!path)
        daemon->refusals[REASON_SECRET].kind = ERROR_NONE;
    bool is_refused = path && !reload(daemon, REASON_SECRET, why);

    daemon->watch_ms = clock_ms() + (is_refused ? REFUSED_WATCH_MS : WATCH_MS);
}

static bool start(struct daemon *daemon, struct config *config, struct error *err)
{
    g_autoptr(GPtrArray) monitors = open_monitors(config);

    /* First, so that /healthz answers while a silent database is waited for. */
    if (daemon->listen && !(daemon->admin = admin_start(config, monitors, &daemon->ledger,
                                                        (struct readiness_check){is_ready, daemon}, err)))
        return false;
    struct service *service = service_start(config, monitors, &daemon->ledger, daemon->drains, err);

    replace_service(daemon, service);
    return service != NULL;
}

/* False, with the cause, if a drain has left something undelivered. */
static bool serve(struct daemon *daemon, struct error *err)
{
    for (enum request request;
         (request = signals_await(daemon->drains ? DRAIN_TICK_MS : WATCH_MS)) != REQUEST_STOP;) {
        if (request == REQUEST_RELOAD)
            reload(daemon, REASON_SIGNAL, "on SIGHUP");
        if (clock_ms() >= daemon->watch_ms)
            watch_secrets(daemon);
        show_refusals(daemon);
        if (daemon->drains && drain_is_over(daemon->service->drain, err))
            return err->kind == ERROR_NONE;
    }
    return !daemon->drains ||
           error_set(err, ERROR_FAILED, "stopped by a signal before the outbox was drained");
}

static void stop(struct daemon *daemon, bool succeeded)
{
    signals_exit_after(INSTANCE_GRACE_MS, succeeded ? 0 : 1);
    db_set_last_deadline(clock_ms() + LAST_STATEMENT_MS);
    replace_service(daemon, NULL);
    admin_stop(daemon->admin);
}

bool daemon_run(struct config *config, bool drains, struct error *err)
{
    struct daemon daemon = {
        .drains = drains, .listen = config_settings(config)->admin.listen, .transition = "starting"};

    signals_hold();
    ledger_init(&daemon.ledger);
    bool started = start(&daemon, config, err);
    bool succeeded = started && serve(&daemon, err);

    if (started && !succeeded)
        log_warning("stopping: %s", err->message);
    else if (started && !drains)
        log_info("stopping");
    stop(&daemon, succeeded);
    if (started)
        log_info("stopped, after publishing %" G_GUINT64_FORMAT " events",
                 ledger_count_published(&daemon.ledger));
    ledger_destroy(&daemon.ledger);
    return succeeded;
}
