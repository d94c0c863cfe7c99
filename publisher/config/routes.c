/* What a route must have, and what it inherits. */
#include "config/loading.h"

#include "config/config.h"
#include "config/reach.h"

#include <string.h>

enum {
    DAY_MS = 86400000,
    MAX_ATTEMPTS = 1000000,
};

void routes_allocate(struct config *config, size_t count)
{
    struct settings *settings = &config->settings;

    settings->route_count = count + 1;
    settings->routes = g_new0(struct route, settings->route_count);
    for (size_t i = 0; i < settings->route_count; i++)
        for (const struct option *option = options; option->path; option++)
            if (option_is_in(option, ROUTES_GROUP))
                option_reset(option, &settings->routes[i]);
    settings->routes[count].event_type = g_strdup("*");
}

static bool refuse(const char *origin, const char *problem, const char *remedy, struct error *err)
{
    error_set(err, ERROR_USAGE, "%s: the route %s", origin, problem);
    return error_hint(err, "%s", remedy);
}

static const char *origin_of(const struct config *config, const struct route *route,
                             const struct option *option)
{
    return option_is_in(option, ROUTES_GROUP) ? config_origin(config, (const char *)route + option->offset)
                                              : NULL;
}

static bool check_dropping_route(const struct config *config, const struct route *route, const char *origin,
                                 struct error *err)
{
    static const char *const allowed[] = {"routes.event_type", "routes.match_headers", "routes.drop",
                                          "routes.continue", NULL};

    if (route->continues)
        return refuse(origin, "has both drop and continue",
                      "keep one: no later route applies to an event that is dropped", err);
    for (const struct option *option = options; option->path; option++) {
        const char *place = origin_of(config, route, option);

        if (place && !g_strv_contains(allowed, option->path)) {
            error_set(err, ERROR_USAGE, "%s: %s does not go with drop, which sends nothing", place,
                      option->path);
            return error_hint(err, "remove one of the two");
        }
    }
    return true;
}

static bool check_kafka_route(const struct config *config, const struct route *route, const char *origin,
                              struct error *err)
{
    for (const struct option *option = options; option->path; option++) {
        const char *place = option->http_only ? origin_of(config, route, option) : NULL;

        if (place) {
            error_set(err, ERROR_USAGE, "%s: %s is only for a route with a url", place, option->path);
            return error_hint(err, "add the url, or remove the setting");
        }
    }
    return !route->topic || g_strcmp0(route->topic, route->dead_letter_topic) != 0 ||
           refuse(origin, "has its own topic as dead_letter_topic", "give dead letters another topic", err);
}

static bool check_http_route(const struct config *config, const struct route *route, const char *origin,
                             struct error *err)
{
    if (loading_is_given(config, &route->topic))
        return refuse(origin, "has both a topic and a url",
                      "keep one, and add a route with continue = true for the other", err);
    if (!loading_is_given(config, &route->name))
        return refuse(origin, "has a url but no name", "name its destination, as in name = \"erp\";", err);
    if (loading_is_given(config, &route->bearer) && loading_is_given(config, &route->bearer_file))
        return refuse(origin, "has both bearer and bearer_file", "keep one", err);
    for (const struct route *earlier = config->settings.routes; earlier < route; earlier++)
        if (g_strcmp0(earlier->name, route->name) == 0 && earlier->url && route->url &&
            strcmp(earlier->url, route->url) != 0)
            return refuse(origin, "has the name of a route with another url", "give each url its own name",
                          err);
    return true;
}

static void warn_if_never_taken(struct config *config, const struct route *route, const char *origin)
{
    const struct route *earlier = reach_hidden_by(&config->settings, route);
    const char *pair = reach_contradiction(route);

    if (earlier)
        loading_warn(config, "%s: the route is never taken, as an earlier one matches first, at %s", origin,
                     config_origin(config, &earlier->event_type));
    else if (pair)
        loading_warn(config,
                     "%s: the route is never taken, as the header \"%.*s\" cannot match all of its globs",
                     origin, (int)strcspn(pair, "="), pair);
}

bool routes_check(struct config *config, const struct route *route, const char *origin, struct error *err)
{
    if (!loading_is_given(config, &route->event_type))
        return refuse(origin, "has no event_type", "add one, as in event_type = \"order.*\";", err);
    warn_if_never_taken(config, route, origin);
    if (route->drops)
        return check_dropping_route(config, route, origin, err);
    return loading_is_given(config, &route->url) ? check_http_route(config, route, origin, err)
                                                 : check_kafka_route(config, route, origin, err);
}

static int attempts_in_a_day(const struct retry_settings *retry)
{
    int attempts = 1;
    int64_t wait_ms = retry->backoff_ms;

    for (int64_t waited_ms = 0; waited_ms < DAY_MS && attempts < MAX_ATTEMPTS; attempts++) {
        waited_ms += wait_ms;
        wait_ms = MIN(wait_ms * 2, retry->max_backoff_ms);
    }
    return attempts;
}

void routes_inherit(struct config *config)
{
    const struct settings *settings = &config->settings;

    for (struct route *route = settings->routes; route < settings->routes + settings->route_count; route++) {
        /* A url that is not in the environment still makes an HTTP route, for commands that send nothing. */
        if (loading_is_given(config, &route->url) && !route->url)
            route->url = g_strdup("");
        if (!loading_is_given(config, &route->format))
            route->format = settings->kafka.default_format;
        if (!loading_is_given(config, &route->on_failure))
            route->on_failure = settings->retry.on_failure;
        if (!loading_is_given(config, &route->dead_letter_topic))
            route->dead_letter_topic = g_strdup(settings->retry.dead_letter_topic);
        if (!loading_is_given(config, &route->max_attempts))
            route->max_attempts =
                route->url ? attempts_in_a_day(&settings->retry) : settings->retry.max_attempts;
    }
}
