#include "sink/registry/cache.h"

#include "base/clock.h"
#include "base/thread.h"
#include "base/waker.h"
#include "sink/registry/fetch.h"

#include <assert.h>
#include <string.h>

#define DOING "asking the schema registry for newer versions"

enum {
    MAX_ENTRIES = 10000,
    PATIENCE_MS = 1000,
    RETRY_MS = 1000,
    REFRESH_MS = 5000,
    PACE_MS = 50, /* for each entry, so that many together ask at most 20 times a second */
    FORGET_MS = 3600000,
    FORGET_SOON_MS = 30000, /* an entry without a schema, and any when room is short */
};

/* Only the cache's thread changes an answer or removes an entry, so it reads them without the lock. */
struct entry {
    struct query query; /* first: an entry is its own key */
    struct schema *schema;
    struct error *cause; /* why there is no schema; NULL before the first answer */
    int64_t made_ms, asked_ms;
    int64_t due_ms; /* for the next request; 0 for the first, which goes before all others */
};

struct cache {
    struct registry registry; /* first */
    void (*changed)(void *context);
    void *context;
    struct registry_client *client;
    struct trouble trouble;
    struct waker waker;
    pthread_t thread;
    _Atomic bool is_closing;

    GMutex lock;
    GHashTable *entries; /* a set */
};

static void free_entry(void *pointer)
{
    struct entry *entry = pointer;

    query_clear(&entry->query);
    schema_unref(entry->schema);
    g_free(entry->cause);
    g_free(entry);
}

static gboolean is_forgotten(void *key, void *value G_GNUC_UNUSED, void *context)
{
    const struct cache *cache = context;
    const struct entry *entry = key;
    bool has_room = g_hash_table_size(cache->entries) < MAX_ENTRIES;

    return clock_ms() - entry->asked_ms > (entry->schema && has_room ? FORGET_MS : FORGET_SOON_MS);
}

static struct entry *first_due(struct cache *cache)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    struct entry *first = NULL;
    GHashTableIter iterator;

    g_hash_table_foreach_remove(cache->entries, is_forgotten, cache);
    g_hash_table_iter_init(&iterator, cache->entries);
    for (void *entry; g_hash_table_iter_next(&iterator, &entry, NULL);)
        if (!first || ((struct entry *)entry)->due_ms < first->due_ms)
            first = entry;
    return first;
}

/* An outage stops nothing that is cached: only the registry's own word takes a schema away. Takes over
 * `schema`, and returns whether the answer has changed. */
static bool learn(struct cache *cache, struct entry *entry, struct schema *schema, const struct error *err)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);
    bool stands = !schema && entry->schema && err->kind == ERROR_UNAVAILABLE;
    bool is_news = !stands && (schema != entry->schema || (!schema && !entry->cause));

    if (!stands) {
        schema_unref(entry->schema);
        g_free(entry->cause);
        entry->schema = schema;
        entry->cause = schema ? NULL : g_memdup2(err, sizeof *err);
    }
    bool is_final = entry->schema && (entry->query.id || entry->query.version);
    int64_t wait_ms = MAX(entry->schema ? REFRESH_MS : RETRY_MS, PACE_MS * g_hash_table_size(cache->entries));

    entry->due_ms = is_final ? INT64_MAX : clock_ms() + wait_ms;
    return is_news;
}

static void ask(struct cache *cache, struct entry *entry)
{
    struct error err = {0};
    struct schema *schema = registry_fetch(cache->client, &entry->query, entry->schema, &err);

    /* Any other failure is told by the events that wait for it. */
    if (!schema && entry->schema && err.kind == ERROR_UNAVAILABLE && !cache->is_closing)
        trouble_report(&cache->trouble, DOING, &err);
    if (schema && entry->schema)
        trouble_clear(&cache->trouble, DOING);
    if (schema && schema != entry->schema && !entry->query.id) {
        g_autofree char *what = query_describe(&entry->query);

        log_info("%s is schema %d", what, schema_id(schema));
    }
    if (learn(cache, entry, schema, &err))
        cache->changed(cache->context);
}

static void serve(void *argument)
{
    struct cache *cache = argument;

    while (!cache->is_closing) {
        struct entry *entry = first_due(cache);
        int64_t wait_ms = entry ? entry->due_ms - clock_ms() : INT64_MAX;

        if (entry && wait_ms <= 0)
            ask(cache, entry);
        else
            waker_sleep(&cache->waker, MIN(wait_ms, FORGET_SOON_MS));
    }
}

/* NULL if there is no room. A new entry takes over the query's content. */
static struct entry *enter(struct cache *cache, struct query *query)
{
    struct entry *entry = g_hash_table_lookup(cache->entries, query);

    if (entry || g_hash_table_size(cache->entries) >= MAX_ENTRIES)
        return entry;
    entry = g_new(struct entry, 1);
    *entry = (struct entry){.query = *query, .made_ms = clock_ms()};
    *query = (struct query){0};
    g_hash_table_add(cache->entries, entry);
    waker_wake(&cache->waker);
    return entry;
}

/* No wait without a cause: an answer is awaited for PATIENCE_MS at most. */
static enum readiness judge(struct entry *entry, struct schema **schema, struct error *why)
{
    if (!entry) {
        error_set(why, ERROR_UNAVAILABLE, "more than %d schemas are in use", MAX_ENTRIES);
        error_hint(why, "let topics share a subject, with the route's subject");
        return READINESS_UNAVAILABLE;
    }
    assert(!entry->schema || !entry->cause);
    entry->asked_ms = clock_ms();
    if (entry->schema) {
        *schema = schema_ref(entry->schema);
        return READINESS_READY;
    }
    if (entry->cause) {
        *why = *entry->cause;
        why->kind = ERROR_UNAVAILABLE;
    } else if (entry->asked_ms - entry->made_ms < PATIENCE_MS) {
        return READINESS_UNKNOWN;
    } else {
        error_set(why, ERROR_UNAVAILABLE, "the schema registry has not answered yet");
        error_hint(why, "check registry.url, and that the registry runs");
    }
    return READINESS_UNAVAILABLE;
}

static enum readiness find(struct registry *registry, const struct route *route, const char *topic, int id,
                           struct schema **schema, struct error *why)
{
    struct cache *cache = (struct cache *)registry;
    g_auto(owned_query) by_route = query_of(route, topic, 0);
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&cache->lock);

    if (!id)
        return judge(enter(cache, &by_route), schema, why);

    /* Mostly an id is that of the route's schema, and a repeat then needs no registry. */
    struct entry *current = g_hash_table_lookup(cache->entries, &by_route);
    if (current && current->schema && schema_id(current->schema) == id)
        return judge(current, schema, why);

    g_auto(owned_query) by_id = query_of(route, topic, id);
    return judge(enter(cache, &by_id), schema, why);
}

void registry_expect(struct registry *registry, const struct settings *outbox)
{
    for (const struct route *route = outbox->routes; route < outbox->routes + outbox->route_count; route++) {
        g_autoptr(schema_reference) schema = NULL;
        struct error unused;

        if (route_has_schema(route) && route->topic && !strchr(route->topic, '{'))
            find(registry, route, route->topic, 0, &schema, &unused);
    }
}

struct registry *registry_open(const struct registry_settings *settings, void (*changed)(void *context),
                               void *context)
{
    struct cache *cache = g_new0(struct cache, 1);

    cache->registry.find = find;
    cache->changed = changed;
    cache->context = context;
    cache->client = registry_client_new(settings);
    cache->entries = g_hash_table_new_full(query_hash, query_equal, free_entry, NULL);
    g_mutex_init(&cache->lock);
    waker_init(&cache->waker);
    cache->thread = thread_start("registry", serve, cache);
    return &cache->registry;
}

void registry_close(struct registry *registry)
{
    struct cache *cache = (struct cache *)registry;

    if (!cache)
        return;
    cache->is_closing = true;
    registry_client_cancel(cache->client);
    waker_wake(&cache->waker);
    pthread_join(cache->thread, NULL);
    g_hash_table_destroy(cache->entries);
    registry_client_free(cache->client);
    waker_destroy(&cache->waker);
    g_mutex_clear(&cache->lock);
    g_free(cache);
}
