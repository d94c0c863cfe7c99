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

/* Fails only for a fault of the configuration; a server that is away is waited for. */
struct service *service_start(struct config *config, struct counters *counters, bool drains,
                              struct error *err);
void service_stop(struct service *service);

/* Whether a service with these settings may take its place. It tries both servers, for some seconds. */
MUST_CHECK bool service_may_yield(const struct service *service, const struct settings *settings,
                                  struct error *err);

/* Any thread. */
bool service_is_ready(const struct service *service, struct error *err);
