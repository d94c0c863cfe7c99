#include "sink/kafka/refusals.h"

#include <glib.h>

enum {
    MAX_REMEMBERED = 10000 /* topics, and events of each; to forget only puts off an attempt */
};

struct topic {
    gsize accepted;      /* events, since the first refusal */
    GHashTable *refused; /* an event's id -> `accepted` at its last refusal */
};

struct refusals {
    _Atomic bool has_any; /* until then, an accepted event takes no lock */
    GMutex lock;
    GHashTable *topics; /* by name; only those that have refused an event */
};

static void topic_free(void *topic)
{
    g_hash_table_destroy(((struct topic *)topic)->refused);
    g_free(topic);
}

struct refusals *refusals_new(void)
{
    struct refusals *refusals = g_new0(struct refusals, 1);

    g_mutex_init(&refusals->lock);
    refusals->topics = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, topic_free);
    return refusals;
}

void refusals_free(struct refusals *refusals)
{
    g_hash_table_destroy(refusals->topics);
    g_mutex_clear(&refusals->lock);
    g_free(refusals);
}

void refusals_note_accepted(struct refusals *refusals, const char *name)
{
    if (!refusals->has_any)
        return;
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&refusals->lock);
    struct topic *topic = g_hash_table_lookup(refusals->topics, name);

    if (topic)
        topic->accepted++;
}

static void remember(GHashTable *table, const char *key, void *value)
{
    if (g_hash_table_size(table) >= MAX_REMEMBERED)
        g_hash_table_remove_all(table);
    g_hash_table_insert(table, g_strdup(key), value);
}

/* Attempts: an event is blamed only if its topic accepted another between two refusals of this one. So a
 * topic that refuses everything costs no attempt. */
bool refusals_blame_event(struct refusals *refusals, const char *name, const char *id)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&refusals->lock);
    struct topic *topic = g_hash_table_lookup(refusals->topics, name);
    void *accepted_before;

    refusals->has_any = true;
    if (!topic) {
        topic = g_new0(struct topic, 1);
        topic->refused = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
        remember(refusals->topics, name, topic);
    }
    bool blamed = g_hash_table_lookup_extended(topic->refused, id, NULL, &accepted_before) &&
                  topic->accepted > GPOINTER_TO_SIZE(accepted_before);

    remember(topic->refused, id, GSIZE_TO_POINTER(topic->accepted));
    return blamed;
}
