/* Serves admin.listen: health, metrics, the API and the page. It shares no lock and no connection with the
 * instance, so no client can slow publishing. Its creator owns it. */
#pragma once

#include "config/config.h"
#include "metrics/counters.h"

/* Called on the server's threads, and must not wait. `ready` is as for instance_is_ready. */
struct readiness_check {
    bool (*check)(void *context, GHashTable *ready, struct error *err);
    void *context;
};

struct admin;

/* Metrics are read through the pools `monitors`, to which it keeps a reference. */
struct admin *admin_start(struct config *config, GPtrArray *monitors, struct ledger *ledger,
                          struct readiness_check readiness, struct error *err);

/* Later requests are served under this configuration, which must have passed the check. The port stays. */
MUST_CHECK bool admin_check(const struct admin_settings *settings, struct error *err);
void admin_reload(struct admin *admin, struct config *config, GPtrArray *monitors);

/* Waits for the requests in progress, which db_set_last_deadline cuts short. */
void admin_stop(struct admin *admin);
