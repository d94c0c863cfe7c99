#include "ops/check/demand.h"

#include "config/reach.h"
#include "relay/topic.h"
#include "sink/registry/query.h"

#include <string.h>

static void free_query(void *query)
{
    query_clear(query);
    g_free(query);
}

static void add_query(struct demand *demand, const struct route *route, const char *topic)
{
    struct query query = query_of(route, topic, 0);

    if (g_ptr_array_find_with_equal_func(demand->queries, &query, query_equal, NULL))
        query_clear(&query);
    else
        g_ptr_array_add(demand->queries, g_memdup2(&query, sizeof query));
}

/* `route` is the one that sends there, or NULL for dead letters. */
static void add(struct demand *demand, const char *topic, const struct route *route)
{
    if (route || !g_tree_lookup_extended(demand->topics, topic, NULL, NULL))
        g_tree_insert(demand->topics, g_strdup(topic), GINT_TO_POINTER(!route));
    if (route && route_has_schema(route))
        add_query(demand, route, topic);
}

/* `event_type` is NULL if it is not known. */
static void add_pattern(struct demand *demand, const char *pattern, const char *event_type,
                        const struct route *route)
{
    g_autoptr(GString) topic = g_string_new(NULL);
    struct error ignored;

    if (!pattern || (!event_type && strstr(pattern, "{event_type}")))
        return;
    if (topic_pattern_reads_headers(pattern))
        demand->lacks_headers = true;
    else if (topic_fill(pattern, demand->settings, &(struct event){.event_type = event_type}, NULL, topic,
                        &ignored))
        add(demand, topic->str, route);
}

static void add_route(struct demand *demand, const struct route *route)
{
    const char *only_type = route_glob_is_plain(route->event_type) ? route->event_type : NULL;

    if (route->drops || reach_hidden_by(demand->settings, route) || reach_contradiction(route))
        return;
    if (route_has_schema(route) && !strchr(route->subject, '{'))
        add_query(demand, route, "");
    /* Without a topic of the route's, every row of that type may name its own. */
    if (!route->url)
        add_pattern(demand, route->topic ?: demand->settings->kafka.default_topic,
                    route->topic ? only_type : NULL, route);
    add_pattern(demand, route->dead_letter_topic, only_type, NULL);
}

/* No false alarm: the row's headers are not read, so a route counts only if the row takes it whatever they
 * are.
 */
void demand_for_row(const char *event_type, const char *topic, void *context)
{
    struct demand *demand = context;
    const struct settings *settings = demand->settings;
    g_autofree struct step *steps = g_new(struct step, settings->route_count);
    const GArray *targets =
        router_explain(demand->router, &(struct event){.event_type = event_type, .topic = topic}, steps);
    const struct route *doubtful = route_default(settings) + 1; /* and all after it */

    for (const struct route *route = settings->routes; route < doubtful; route++)
        if (steps[route - settings->routes].outcome == OUTCOME_OTHER_HEADERS) {
            demand->lacks_headers = true;
            doubtful = route->continues ? route_default(settings) : route;
        }
    for (guint i = 0; i < targets->len && target_at(targets, i)->route < doubtful; i++) {
        const struct target *target = target_at(targets, i);

        if (!target->route->url && !target->route->drops && !target->fault)
            add(demand, target->destination, target->route);
        if (!target->route->drops)
            add_pattern(demand, target->route->dead_letter_topic, event_type, NULL);
        demand->lacks_headers |= target->fault != NULL;
    }
}

static int compare_names(const void *one, const void *other, void *unused)
{
    (void)unused;
    return strcmp(one, other);
}

struct demand demand_new(const struct settings *settings)
{
    struct demand demand = {settings, router_new(settings),
                            g_tree_new_full(compare_names, NULL, g_free, NULL),
                            g_ptr_array_new_with_free_func(free_query), false};

    for (size_t i = 0; i < settings->route_count; i++)
        add_route(&demand, &settings->routes[i]);
    return demand;
}

void demand_clear(struct demand *demand)
{
    router_free(demand->router);
    g_tree_unref(demand->topics);
    g_ptr_array_unref(demand->queries);
}
