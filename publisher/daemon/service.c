#include "daemon/service.h"

#include "admin/alarms.h"
#include "base/clock.h"
#include "daemon/signals.h"
#include "daemon/succession.h"

enum {
    JOIN_MS = 3000,
    MAX_JOIN_MS = 30000,
    JOIN_POLL_US = 10000,
};

static bool find_table(const struct settings *settings, struct error *err)
{
    struct db *db = db_new(&settings->database, "run", DB_PLANS_FREE);
    bool is_found = db_renew_layout(db, err);

    db_free(db);
    return is_found;
}

bool service_may_yield(const struct service *service, const struct config *config, struct error *err)
{
    return succession_is_safe(service->config, service_is_ready(service, NULL, &(struct error){0}), config,
                              err);
}

static bool start_publishing(struct service *service, struct ledger *ledger, bool drains, struct error *err)
{
    const struct settings *settings = config_settings(service->config);

    /* A table that is not there will not come by itself; a server that is away may. One of several stops no
     * other. */
    if (!settings->is_named && !find_table(settings, err) && err->kind != ERROR_UNAVAILABLE)
        return false;
    log_info("outbox %s starts as \"%s\", with %d workers", OUTBOX_VERSION, settings->publisher.name,
             settings->publisher.workers);
    if (!(service->instance = instance_start(config_databases(service->config), ledger, err)))
        return false;
    for (guint i = 0; i < service->monitors->len; i++)
        g_ptr_array_add(service->alarms, alarms_start(service->monitors->pdata[i], ledger));
    service->drain = drains ? drain_new(service->instance) : NULL;
    return true;
}

struct service *service_start(struct config *config, GPtrArray *monitors, struct ledger *ledger, bool drains,
                              struct error *err)
{
    struct service *service = g_new(struct service, 1);
    bool started = true;

    *service = (struct service){config_ref(config), g_ptr_array_ref(monitors),
                                .alarms = g_ptr_array_new_with_free_func((GDestroyNotify)alarms_stop)};
    if (config_settings(config)->publisher.enabled)
        started = start_publishing(service, ledger, drains, err);
    else if (drains)
        started = error_set(err, ERROR_FAILED, "publisher.enabled is false, so nothing is drained");
    else
        log_info("publisher.enabled is false: nothing is published or purged");
    if (!started)
        g_clear_pointer(&service, service_stop);
    return service;
}

void service_stop(struct service *service)
{
    if (!service)
        return;
    drain_free(service->drain);
    for (guint i = 0; i < service->alarms->len; i++)
        alarms_wind_down(service->alarms->pdata[i]);
    instance_stop(service->instance);
    g_ptr_array_unref(service->alarms);
    g_ptr_array_unref(service->monitors);
    config_unref(service->config);
    g_free(service);
}

bool service_is_ready(const struct service *service, GHashTable *ready, struct error *err)
{
    return !service->instance || instance_is_ready(service->instance, ready, err);
}

/* Many outboxes take longer to start, so it waits for as long as more become ready. */
void service_await(const struct service *service)
{
    g_autoptr(GHashTable) ready = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    int64_t began_ms = clock_ms();
    int64_t grown_ms = began_ms;
    guint count = 0;

    while (!service_is_ready(service, ready, &(struct error){0}) && clock_ms() - grown_ms < JOIN_MS &&
           clock_ms() - began_ms < MAX_JOIN_MS && !signals_stop_is_pending()) {
        if (g_hash_table_size(ready) > count)
            grown_ms = clock_ms();
        count = g_hash_table_size(ready);
        g_usleep(JOIN_POLL_US);
    }
}
