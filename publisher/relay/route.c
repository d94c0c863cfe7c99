#include "relay/route.h"

#include "encode/headers.h"
#include "relay/topic.h"

#include <fnmatch.h>
#include <string.h>
#include <xxhash.h>

#define NAME_CLASH "one of the event's topics has the name of an HTTP route; rename the route"

enum {
    MAX_NAME_CHARACTERS = 500, /* an illegal name is stored too, in an index */
    MAX_REMEMBERED_TYPES = 4096,
    MAX_REMEMBERED_BYTES = 500,
    EVENTS_A_CLEARING = 64,
};

struct router {
    const struct settings *settings;
    GHashTable *by_type; /* the routes whose glob matches an event type, so that many routes cost no more */
    GPtrArray *matching; /* the same, for a type that is too long to remember */

    /* Of the last event. */
    GArray *targets;
    GStringChunk *texts; /* and of some before it, as clearing frees and allocates */
    unsigned routed;
    GString *name;
    GArray *headers; /* only read when a route needs them */
    GString *header_storage;
    bool has_headers;
};

struct router *router_new(const struct settings *settings)
{
    struct router *router = g_new(struct router, 1);

    *router = (struct router){
        .settings = settings,
        .by_type = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref),
        .matching = g_ptr_array_new(),
        .targets = g_array_new(FALSE, FALSE, sizeof(struct target)),
        .texts = g_string_chunk_new(1024),
        .name = g_string_new(NULL),
        .headers = g_array_new(FALSE, FALSE, sizeof(struct message_header)),
        .header_storage = g_string_new(NULL),
    };
    return router;
}

void router_free(struct router *router)
{
    if (!router)
        return;
    g_hash_table_destroy(router->by_type);
    g_ptr_array_unref(router->matching);
    g_array_unref(router->targets);
    g_string_chunk_free(router->texts);
    g_string_free(router->name, TRUE);
    g_array_unref(router->headers);
    g_string_free(router->header_storage, TRUE);
    g_free(router);
}

const struct route *route_default(const struct settings *settings)
{
    return &settings->routes[settings->route_count - 1];
}

bool route_glob_is_plain(const char *glob)
{
    return !strpbrk(glob, "*?[\\");
}

static const GPtrArray *routes_of_type(struct router *router, const char *event_type)
{
    const struct settings *settings = router->settings;
    const GPtrArray *known = g_hash_table_lookup(router->by_type, event_type);

    if (known)
        return known;
    g_ptr_array_set_size(router->matching, 0);
    for (struct route *route = settings->routes; route < route_default(settings); route++)
        if (fnmatch(route->event_type, event_type, 0) == 0)
            g_ptr_array_add(router->matching, route);
    if (g_hash_table_size(router->by_type) >= MAX_REMEMBERED_TYPES)
        g_hash_table_remove_all(router->by_type);
    if (strlen(event_type) <= MAX_REMEMBERED_BYTES)
        g_hash_table_insert(router->by_type, g_strdup(event_type),
                            g_ptr_array_copy(router->matching, NULL, NULL));
    return router->matching;
}

static bool read_headers(struct router *router, const struct event *event, struct error *err)
{
    if (!router->has_headers)
        router->has_headers =
            headers_split(event->headers, g_array_set_size(router->headers, 0), router->header_storage, err);
    return router->has_headers;
}

static const char *first_unmet(const struct route *route, const GArray *headers)
{
    for (char **wanted = route->match_headers; *wanted; wanted++) {
        const char *glob = strchr(*wanted, '=') + 1;
        g_autofree char *name = g_strndup(*wanted, (gsize)(glob - 1 - *wanted));
        struct message_header header = headers_find(headers, name);

        if (!header.value || strlen(header.value) != header.value_size || fnmatch(glob, header.value, 0) != 0)
            return *wanted;
    }
    return NULL;
}

static bool fill(struct router *router, const char *pattern, const struct event *event, struct error *err)
{
    g_string_assign(router->name, pattern);
    return (!topic_pattern_reads_headers(pattern) || read_headers(router, event, err)) &&
           topic_fill(pattern, router->settings, event, router->headers, router->name, err);
}

static bool name_destination(struct router *router, const struct route *route, const struct event *event,
                             struct error *err)
{
    const char *given = route->drops ? ROUTE_DROPPED : route->url ? route->name : NULL;

    if (!given && !route->topic && event->topic && *event->topic)
        given = event->topic;
    if (!given)
        return fill(router, route->topic ?: router->settings->kafka.default_topic, event, err);
    g_string_assign(router->name, given);
    return true;
}

static const char *keep_name(struct router *router)
{
    GString *name = router->name;

    if (name->len > MAX_NAME_CHARACTERS && g_utf8_strlen(name->str, -1) > MAX_NAME_CHARACTERS)
        g_string_truncate(name,
                          (gsize)(g_utf8_offset_to_pointer(name->str, MAX_NAME_CHARACTERS) - name->str));
    return g_string_chunk_insert(router->texts, name->str);
}

/* A destination gets an event once, by the first route that names it. */
static enum outcome add_target(struct router *router, const struct route *route, const struct event *event,
                               const struct error *fault)
{
    struct error unnamed;

    if (!name_destination(router, route, event, &unnamed) && !fault)
        fault = &unnamed;
    struct target target = {route, keep_name(router),
                            fault ? g_string_chunk_insert(router->texts, fault->message) : NULL};

    for (guint i = 0; i < router->targets->len; i++) {
        struct target *earlier = &g_array_index(router->targets, struct target, i);

        if (strcmp(earlier->destination, target.destination) != 0)
            continue;
        /* Nothing is lost: a fault does not vanish with its target, nor a topic behind an HTTP route's name.
         */
        if (!earlier->fault)
            earlier->fault = !earlier->route->url == !route->url ? target.fault : NAME_CLASH;
        return OUTCOME_NEEDLESS;
    }
    g_array_append_val(router->targets, target);
    return OUTCOME_TAKEN;
}

/* Nothing is lost: an event whose headers cannot be read is neither dropped nor sent on a guess. It stops at
 * the first route that asks for them, with that fault. Returns whether later routes apply. */
static bool try_route(struct router *router, const struct route *route, const struct event *event,
                      struct step *step)
{
    struct error fault;

    *step = (struct step){.outcome = OUTCOME_NEEDLESS};
    if (route->match_headers && !read_headers(router, event, &fault)) {
        step->outcome = add_target(router, route, event, &fault);
        return false;
    }
    if (route->match_headers && (step->unmet = first_unmet(route, router->headers))) {
        step->outcome = OUTCOME_OTHER_HEADERS;
        return true;
    }
    if (!route->drops || router->targets->len == 0)
        step->outcome = add_target(router, route, event, NULL);
    return route->continues;
}

const GArray *router_explain(struct router *router, const struct event *event, struct step *steps)
{
    const struct settings *settings = router->settings;
    const GPtrArray *routes = routes_of_type(router, event->event_type);
    struct step unwanted;
    bool goes_on = true;

    g_array_set_size(router->targets, 0);
    if (++router->routed % EVENTS_A_CLEARING == 0)
        g_string_chunk_clear(router->texts);
    router->has_headers = false;
    for (size_t i = 0; steps && i < settings->route_count; i++)
        steps[i] = (struct step){.outcome = OUTCOME_OTHER_TYPE};
    for (guint i = 0; i <= routes->len; i++) {
        const struct route *route = i < routes->len ? routes->pdata[i] : route_default(settings);
        struct step *step = steps ? &steps[route - settings->routes] : &unwanted;

        if (i < routes->len ? goes_on : router->targets->len == 0)
            goes_on = try_route(router, route, event, step);
        else
            step->outcome = OUTCOME_NOT_REACHED;
    }
    g_assert(router->targets->len > 0);
    return router->targets;
}

const GArray *router_route(struct router *router, const struct event *event)
{
    return router_explain(router, event, NULL);
}

static bool check_topic(const struct settings *settings, const char *topic, struct error *err)
{
    if (route_of_url(settings, topic))
        return error_set(err, ERROR_FAILED, "topic \"%s\" has the name of an HTTP route; rename the route",
                         topic);
    return topic_is_legal(topic) ||
           error_set(
               err, ERROR_FAILED,
               "illegal topic name \"%s\": Kafka allows 1 to 249 letters, digits, dots, underscores and "
               "hyphens",
               topic);
}

bool route_check_target(const struct settings *settings, const struct target *target, struct error *err)
{
    if (target->fault)
        return error_set(err, ERROR_FAILED, "%s", target->fault);
    return target->route->url || target->route->drops || check_topic(settings, target->destination, err);
}

const char *router_dead_letter_topic(struct router *router, const struct route *route,
                                     const struct event *event, struct error *err)
{
    router->has_headers = false;
    return fill(router, route->dead_letter_topic, event, err) &&
                   check_topic(router->settings, router->name->str, err)
               ? keep_name(router)
               : NULL;
}

/* Stored in the waiting table, so it must never change. */
static uint64_t hash_name(const char *text, uint64_t seed)
{
    return XXH3_64bits_withSeed(text, strnlen(text, ROUTE_KEY_BYTES), seed) >> 1 | 1;
}

int64_t route_stream(int partition, const char *destination, const struct event *event)
{
    uint64_t seed = hash_name(destination, (uint64_t)partition);

    return (int64_t)(event->key ? hash_name(event->key, seed) : hash_name(event->id, ~seed));
}

static uint64_t mix(uint64_t hash, const char *text)
{
    return XXH3_64bits_withSeed(text, text ? strlen(text) + 1 : 0, hash);
}

static uint64_t mix_topic(uint64_t hash, const char *pattern, const struct settings *settings)
{
    return mix(pattern && strstr(pattern, "{outbox}") ? mix(hash, settings->name) : hash, pattern);
}

int64_t route_fingerprint(const struct settings *settings)
{
    uint64_t hash = mix_topic(0, settings->kafka.default_topic, settings);

    for (size_t i = 0; i < settings->route_count; i++) {
        const struct route *route = &settings->routes[i];

        hash = mix(mix_topic(mix(hash, route->event_type), route->topic, settings), route->name) +
               route->continues + 2 * (uint64_t)route->drops;
        for (char **wanted = route->match_headers; wanted && *wanted; wanted++)
            hash = mix(hash, *wanted);
        if (route->dead_letter_topic)
            hash = mix_topic(hash, route->dead_letter_topic, settings);
    }
    return (int64_t)hash;
}

int64_t route_full_fingerprint(const struct settings *settings)
{
    uint64_t hash = (uint64_t)route_fingerprint(settings);

    for (size_t i = 0; i < settings->route_count; i++) {
        const struct route *route = &settings->routes[i];

        hash = mix(mix(hash + route->format, route->url), route->source);
        if (route_has_schema(route))
            hash = mix(mix(hash + (uint64_t)route->schema_version, route->subject), route->message);
    }
    return (int64_t)hash;
}

const struct route *route_of_url(const struct settings *settings, const char *destination)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (settings->routes[i].url && strcmp(settings->routes[i].name, destination) == 0)
            return &settings->routes[i];
    return NULL;
}
