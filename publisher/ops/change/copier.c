#include "ops/change/copier.h"

#include "relay/route.h"
#include "sink/registry/fetch.h"

struct copier {
    const struct settings *settings;
    const char *destination;
    struct router *router;
    struct message message;
    struct registry_client *registry; /* NULL until it is needed */
    GHashTable *schemas;              /* by route */
};

struct copier *copier_new(const struct settings *settings, const char *destination)
{
    struct copier *copier = g_new(struct copier, 1);

    *copier =
        (struct copier){settings, destination, router_new(settings),
                        .schemas = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)schema_unref)};
    message_init(&copier->message);
    return copier;
}

void copier_free(struct copier *copier)
{
    if (!copier)
        return;
    router_free(copier->router);
    message_destroy(&copier->message);
    g_clear_pointer(&copier->registry, registry_client_free);
    g_hash_table_destroy(copier->schemas);
    g_free(copier);
}

static bool names(const struct route *route, const char *destination)
{
    return g_strcmp0(route->url ? route->name : route->topic, destination) == 0;
}

/* The route whose format a copy has: one that leads there, and else the one by which the event went to Kafka.
 */
static const struct route *choose_route(const struct copier *copier, const struct event *event)
{
    const struct settings *settings = copier->settings;
    const char *to = copier->destination;
    const struct route *http = route_of_url(settings, to);
    const GArray *targets = router_route(copier->router, event);

    for (guint i = 0; i < targets->len; i++)
        if (g_str_equal(target_at(targets, i)->destination, to) &&
            !target_at(targets, i)->route->url == !http)
            return target_at(targets, i)->route;
    for (size_t i = 0; !http && i < settings->route_count; i++)
        if (names(&settings->routes[i], to))
            return &settings->routes[i];
    for (guint i = 0; !http && i < targets->len; i++)
        if (!target_at(targets, i)->route->url && !target_at(targets, i)->route->drops)
            return target_at(targets, i)->route;
    return http ?: &settings->routes[settings->route_count - 1];
}

static const struct schema *find_schema(struct copier *copier, const struct route *route, struct error *err)
{
    struct schema *schema = g_hash_table_lookup(copier->schemas, route);

    if (schema)
        return schema;
    g_auto(owned_query) query = query_of(route, copier->destination, 0);

    copier->registry = copier->registry ?: registry_client_new(&copier->settings->registry);
    schema = registry_fetch(copier->registry, &query, NULL, err);
    if (schema)
        g_hash_table_insert(copier->schemas, (void *)route, schema);
    return schema;
}

static bool render(struct copier *copier, const struct delivery *copy, struct error *fault)
{
    struct message *message = &copier->message;

    if (!format_render(copy->route, &copy->event, message, fault))
        return false;
    if (!route_has_schema(copy->route) || !copy->event.value)
        return true;
    const struct schema *schema = find_schema(copier, copy->route, fault);

    if (!schema || !schema_encode(schema, &copy->event, message->envelope, fault))
        return false;
    message->value = message->envelope->str;
    message->value_size = message->envelope->len;
    return true;
}

/* Order: all copies are one stream to the sinks. */
struct delivery *copier_make(struct copier *copier, const struct original *original)
{
    struct delivery *copy = g_new0(struct delivery, 1);
    struct error fault;

    copy->event = original->event;
    copy->route = choose_route(copier, &copy->event);
    copy->destination = copier->destination;
    copy->stream_id = 1;
    if (original->is_too_large)
        error_set(&fault, ERROR_FAILED, "it is larger than publisher.max_event_size");
    else if (render(copier, copy, &fault))
        copy->encoded =
            encoded_new(&copier->message, &copy->event, copier->settings->database.columns.key_format);
    if (!copy->encoded) {
        copy->verdict = VERDICT_REJECTED;
        copy->reason = error_text(&fault);
    }
    return copy;
}
