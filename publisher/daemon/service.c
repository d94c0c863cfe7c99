#include "daemon/service.h"

#include "admin/alarms.h"
#include "sink/kafka/cluster.h"
#include "store/check/conditions.h"

static bool find_table(const struct settings *settings, struct error *err)
{
    struct db *db = db_new(&settings->database, "run", DB_PLANS_FREE);
    bool is_found = db_renew_layout(db, err);

    db_free(db);
    return is_found;
}

static bool try_postgres(const struct settings *settings, struct error *err)
{
    struct db *db = db_new(&settings->database, "run", DB_PLANS_INDEXED);
    bool is_fit = conditions_hold(db, settings, err);

    db_free(db);
    return is_fit;
}

static bool try_kafka(const struct settings *settings, struct error *err)
{
    struct cluster *cluster = settings->kafka.brokers ? cluster_open(settings, NULL, NULL, err) : NULL;
    bool is_reached = !settings->kafka.brokers || (cluster && cluster_await(cluster, err));

    cluster_close(cluster);
    return is_reached;
}

/* A reload makes nothing worse: new settings must work with each server, unless the service is in trouble and
 * its own fail there too. So a password may be changed in its file before it is on the server. */
bool service_may_yield(const struct service *service, const struct settings *settings, struct error *err)
{
    bool (*const tries[])(const struct settings *, struct error *) = {try_postgres, try_kafka};
    struct error unused;

    for (size_t i = 0; settings->publisher.enabled && i < G_N_ELEMENTS(tries); i++)
        if (!tries[i](settings, err) &&
            (service_is_ready(service, &unused) || tries[i](config_settings(service->config), &unused)))
            return false;
    return true;
}

static bool start_publishing(struct service *service, const struct settings *settings,
                             struct counters *counters, bool drains, struct error *err)
{
    /* A table that is not there will not come by itself; a server that is away may. */
    if (!find_table(settings, err) && err->kind != ERROR_UNAVAILABLE)
        return false;
    log_info("outbox %s starts as \"%s\", with %d workers", OUTBOX_VERSION, settings->publisher.name,
             settings->publisher.workers);
    if (!(service->instance = instance_start(settings, counters, err)))
        return false;
    service->alarms = alarms_start(settings, counters);
    service->drain = drains ? drain_new(service->instance, settings, counters) : NULL;
    return true;
}

struct service *service_start(struct config *config, struct counters *counters, bool drains,
                              struct error *err)
{
    const struct settings *settings = config_settings(config);
    struct service service = {0};

    if (settings->publisher.enabled) {
        if (!start_publishing(&service, settings, counters, drains, err))
            return NULL;
    } else if (drains) {
        error_set(err, ERROR_FAILED, "publisher.enabled is false, so nothing is drained");
        return NULL;
    } else {
        log_info("publisher.enabled is false: nothing is published or purged");
    }
    service.config = config_ref(config);
    return g_memdup2(&service, sizeof service);
}

void service_stop(struct service *service)
{
    if (!service)
        return;
    drain_free(service->drain);
    alarms_wind_down(service->alarms);
    instance_stop(service->instance);
    alarms_stop(service->alarms);
    config_unref(service->config);
    g_free(service);
}

bool service_is_ready(const struct service *service, struct error *err)
{
    return !service->instance || instance_is_ready(service->instance, err);
}
