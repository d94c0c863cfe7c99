#include "daemon/succession.h"

#include "sink/kafka/cluster.h"
#include "sink/registry/client.h"
#include "store/check/conditions.h"
#include "store/outboxes.h"

enum {
    LOCK_MS = 1000
};

/* An entry, among those of its database. */
struct place {
    const GPtrArray *entries;
    const struct settings *entry;
};

static GArray *list_places(const struct config *config)
{
    const GPtrArray *databases = config_databases(config);
    GArray *places = g_array_new(FALSE, FALSE, sizeof(struct place));

    for (guint i = 0; i < databases->len; i++) {
        const GPtrArray *entries = databases->pdata[i];

        for (guint j = 0; j < entries->len; j++)
            if (outboxes_may_match(entries->pdata[j], NULL))
                g_array_append_vals(places, &(struct place){entries, entries->pdata[j]}, 1);
    }
    return places;
}

static const struct place *place_at(const GArray *places, guint index)
{
    return &g_array_index(places, struct place, index);
}

static const struct place *find(const GArray *places, const char *name)
{
    for (guint i = 0; i < places->len; i++)
        if (g_str_equal(place_at(places, i)->entry->name, name))
            return place_at(places, i);
    return NULL;
}

/* The entry of that name; else one whose name is gone, as it may have been renamed; else NULL. */
static const struct place *predecessor(const GArray *before, const GArray *after, const char *name)
{
    const struct place *found = find(before, name);

    for (guint i = 0; !found && i < before->len; i++)
        if (!find(after, place_at(before, i)->entry->name))
            found = place_at(before, i);
    return found;
}

/* An entry's outboxes have the same settings, so one that works speaks for them. A lock says nothing against
 * them. */
static bool try_postgres(const struct place *place, struct error *err)
{
    struct db *host = outboxes_connect(place->entries, "run", LOCK_MS);
    g_autoptr(GPtrArray) outboxes =
        outboxes_list(host, place->entries, place->entry, NULL, SCHEMAS_WITH_TABLE, err);
    bool is_fit = false;

    if (outboxes)
        error_set(err, ERROR_FAILED, "no schema that matches has the table");
    for (guint i = 0; outboxes && i < outboxes->len && !is_fit && err->kind != ERROR_UNAVAILABLE; i++) {
        const struct settings *outbox = outboxes->pdata[i];
        struct db *db = db_beside(host, &outbox->database);

        is_fit = conditions_hold(db, outbox, err) || error_is_locked_out(err);
        db_free(db);
    }
    db_free(host);
    return is_fit || error_name_outbox(err, settings_label(place->entry));
}

static bool try_kafka(const struct config *config, struct error *err)
{
    const struct settings *settings = config_settings(config);
    struct cluster *cluster = settings->kafka.brokers ? cluster_open(settings, NULL, NULL, err) : NULL;
    bool is_reached = !settings->kafka.brokers || (cluster && cluster_await(cluster, err));

    cluster_close(cluster);
    return is_reached;
}

static bool try_registry(const struct config *config, struct error *err)
{
    const struct registry_settings *registry = &config_settings(config)->registry;
    g_autoptr(owned_registry_client) client = registry->url ? registry_client_new(registry) : NULL;

    return !client || registry_client_ping(client, err);
}

/* A reload makes nothing worse: new settings must work with each server, unless the old ones fail there too.
 * So a password may be changed in its file before it is on the server. An entry that is only added makes
 * nothing worse, and waits for its table as it would after a start. */
bool succession_is_safe(const struct config *old, bool is_ready, const struct config *config,
                        struct error *err)
{
    g_autoptr(GArray) before = list_places(old);
    g_autoptr(GArray) after = list_places(config);
    const GPtrArray *away = NULL; /* a database that is waited for only once */
    struct error unused;

    if (!config_settings(config)->publisher.enabled)
        return true;
    for (guint i = 0; i < after->len; i++) {
        const struct place *place = place_at(after, i);
        const struct place *earlier = predecessor(before, after, place->entry->name);

        if (!earlier || place->entries == away || try_postgres(place, err))
            continue;
        /* Beside others, an entry without any schema yet is ready, though no try of it succeeds. */
        if ((is_ready && !earlier->entry->database.schemas) || try_postgres(earlier, &unused))
            return false;
        if (err->kind == ERROR_UNAVAILABLE)
            away = place->entries;
    }
    if (!try_registry(config, err) && try_registry(old, &unused))
        return false;
    return try_kafka(config, err) || !(is_ready || try_kafka(old, &unused));
}
