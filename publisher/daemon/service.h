/* What runs under one configuration: the instance, its alarms, and the watch over a drain. A reload starts a
 * new service and then stops the old one, so they hand the partitions over as two processes would. Only
 * main's thread. */
#pragma once

#include "config/config.h"
#include "daemon/drain.h"

struct service {
    struct config *config;
    struct instance *instance; /* NULL if publishing is not enabled, and then so are the others */
    struct alarms *alarms;
    struct drain *drain; /* NULL without --drain */
};

/* Whether both servers let these settings in. It waits some seconds for them. */
MUST_CHECK bool service_can_log_in(const struct settings *settings, struct error *err);

/* Fails only for a fault of the configuration; a server that is away is waited for. */
struct service *service_start(struct config *config, struct counters *counters, bool drains,
                              struct error *err);
void service_stop(struct service *service);

/* Any thread. */
bool service_is_ready(const struct service *service, struct error *err);
