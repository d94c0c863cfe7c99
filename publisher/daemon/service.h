/* What runs under one configuration: the instance, its alarms, and the watch over a drain. A reload starts a
 * new service and then stops the old one, so they hand the partitions over as two processes would. Only
 * main's thread. */
#pragma once

#include "config/config.h"
#include "daemon/drain.h"

struct service {
    struct config *config;
    GPtrArray *monitors;       /* the pools that the alarms share with the metrics */
    struct instance *instance; /* NULL if publishing is not enabled */
    GPtrArray *alarms;         /* for each database, if it is */
    struct drain *drain;       /* NULL without --drain */
};

/* Fails only for a fault of the configuration; a server that is away is waited for. */
struct service *service_start(struct config *config, GPtrArray *monitors, struct ledger *ledger, bool drains,
                              struct error *err);
void service_stop(struct service *service);

/* Whether a service with that configuration may take its place. It tries both servers, for some seconds. */
MUST_CHECK bool service_may_yield(const struct service *service, const struct config *config,
                                  struct error *err);

/* As instance_is_ready. Any thread. */
bool service_is_ready(const struct service *service, GHashTable *ready, struct error *err);

/* Waits a while for it to be ready, so that /readyz does not fail when it takes over. */
void service_await(const struct service *service);
