#include "daemon/service.h"

#include "admin/alarms.h"
#include "sink/kafka/cluster.h"
#include "store/db.h"

static bool find_table(const struct settings *settings, struct error *err)
{
    struct db *db = db_new(&settings->database, "run", DB_PLANS_FREE);
    bool is_found = db_renew_layout(db, err);

    db_free(db);
    return is_found;
}

static bool reach_kafka(const struct settings *settings, struct error *err)
{
    struct cluster *cluster = cluster_open(settings, NULL, NULL, err);
    bool is_reached = cluster && cluster_await(cluster, err);

    cluster_close(cluster);
    return is_reached;
}

bool service_can_log_in(const struct settings *settings, struct error *err)
{
    return !settings->publisher.enabled ||
           (find_table(settings, err) && (!settings->kafka.brokers || reach_kafka(settings, err)));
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
