#include "ops/change/served.h"

#include "relay/route.h"
#include "store/operator/changes.h"

static bool has_own_routes(const struct settings *settings)
{
    return settings->route_count > 1 || !g_str_equal(settings->kafka.default_topic, "{event_type}");
}

/* A command that sends nothing may run without the variables that the URLs are in. */
static bool knows_urls(const struct settings *settings)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (settings->routes[i].url && !*settings->routes[i].url)
            return false;
    return true;
}

bool served_check_routes(struct db *db, const struct settings *settings, struct error *err)
{
    const struct fingerprints ours = {route_fingerprint(settings), route_full_fingerprint(settings),
                                      knows_urls(settings)};
    bool differ = false;

    if (has_own_routes(settings) && !changes_routes_differ(db, &ours, &differ, err))
        return false;
    if (!differ)
        return true;
    error_set(err, ERROR_USAGE,
              "this configuration's routes are not those that the outbox is served with, and a "
              "replay goes by the instances' routes");
    return error_hint(
        err, "to send copies somewhere else, add --to DESTINATION; to send the events to their usual "
             "destinations again, use the instances' configuration, or only the database's URL");
}
