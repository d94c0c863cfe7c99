/* Serves admin.listen: health, metrics, the API and the page. It shares no lock and no connection with the
 * instance, so no client can slow publishing. Its creator owns it. */
#pragma once

#include "base/settings.h"
#include "metrics/counters.h"

/* Called on the server's threads, and must not wait. */
struct readiness_check {
    bool (*check)(void *context, struct error *err);
    void *context;
};

struct admin;

struct admin *admin_start(const struct settings *settings, const struct counters *counters,
                          struct readiness_check readiness, struct error *err);

/* Waits for the requests in progress, which db_set_last_deadline cuts short. */
void admin_stop(struct admin *admin);
