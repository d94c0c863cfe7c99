#include "instance/crew.h"

#include "base/clock.h"
#include "instance/janitor.h"
#include "instance/keeper.h"
#include "instance/setback.h"
#include "instance/worker.h"
#include "store/outboxes.h"

enum {
    SEARCH_MS = 5000
};

/* The places of the threads. */
enum {
    KEEPER,
    JANITOR,
    FIRST_WORKER,
};

struct crew {
    const GPtrArray *entries;
    struct common *common;
    int thread_count;
    struct desk *desks;
    pthread_t *threads;

    /* The keeper's. */
    struct setback setback;
    bool has_searched;

    GMutex lock;          /* guards the rest */
    GHashTable *outboxes; /* by name */
    int next_home;
    struct error doubt; /* why there may be others; or ERROR_NONE */
    bool is_stopping;
};

static struct outbox *add(struct crew *crew, const struct settings *settings)
{
    int workers = crew->thread_count - FIRST_WORKER;
    struct board *board =
        board_new(&crew->desks[KEEPER], &crew->desks[FIRST_WORKER], workers, crew->next_home);
    struct outbox *outbox = outbox_new(settings, crew->entries, crew->common, board);

    crew->next_home = (crew->next_home + 1) % workers;
    g_hash_table_insert(crew->outboxes, (void *)settings->name, outbox);
    return outbox;
}

static gboolean stop_unless_found(void *name, void *outbox, void *found)
{
    if (found && g_hash_table_contains(found, name))
        return false;
    if (found)
        log_info("the table of outbox \"%s\" is gone", (const char *)name);
    outbox_stop(outbox, clock_ms() + CREW_GRACE_MS);
    return true;
}

/* An outbox is only stopped on a whole answer: after a failure, `doubt`, those that were not found stay. */
static void take_found(struct crew *crew, const GPtrArray *found, const struct error *doubt)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&crew->lock);

    for (guint i = 0; i < found->len && !crew->is_stopping; i++) {
        const struct settings *settings = found->pdata[i];

        g_hash_table_add(names, (void *)settings->name);
        if (!g_hash_table_contains(crew->outboxes, settings->name))
            g_ptr_array_add(added, add(crew, settings));
    }
    for (guint i = 0; i < added->len; i++)
        for (int thread = 0; thread < crew->thread_count; thread++)
            desk_hand(&crew->desks[thread], outbox_ref(added->pdata[i]));
    if (doubt->kind == ERROR_NONE)
        g_hash_table_foreach_remove(crew->outboxes, stop_unless_found, names);
    crew->doubt = *doubt;
}

/* On the keeper's thread. */
static int64_t search(void *context, struct db *host)
{
    struct crew *crew = context;
    g_autoptr(GPtrArray) found = g_ptr_array_new_with_free_func((GDestroyNotify)outboxes_unref);
    struct error doubt = {0};

    for (guint i = 0; i < crew->entries->len; i++) {
        const struct settings *entry = crew->entries->pdata[i];
        struct error err;
        GPtrArray *some = outboxes_list(host, crew->entries, entry, NULL, SCHEMAS_WITH_TABLE, &err);

        if (some && some->len == 0 && !crew->has_searched && outboxes_may_match(entry, NULL))
            log_warning("\"%s\" has no outbox yet: no schema with the table matches", entry->name);
        if (some) {
            g_ptr_array_extend_and_steal(found, some);
        } else {
            doubt = err;
            error_name_outbox(&doubt, entry->name);
        }
    }
    crew->has_searched |= doubt.kind == ERROR_NONE;
    take_found(crew, found, &doubt);
    setback_note(&crew->setback, "listing the schemas", doubt.kind == ERROR_NONE ? NULL : &doubt);
    return doubt.kind == ERROR_NONE ? clock_ms() + SEARCH_MS : crew->setback.resume_ms;
}

struct crew *crew_new(const GPtrArray *entries, struct common *common)
{
    struct crew *crew = g_new(struct crew, 1);
    int count = FIRST_WORKER + common->settings->publisher.workers;

    *crew = (struct crew){
        entries,
        common,
        count,
        g_new(struct desk, count),
        g_new(pthread_t, count),
        .outboxes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)outbox_unref)};
    error_set(&crew->doubt, ERROR_UNAVAILABLE, "PostgreSQL has not answered yet");
    for (int thread = 0; thread < count; thread++)
        desk_init(&crew->desks[thread]);
    return crew;
}

void crew_start(struct crew *crew)
{
    for (int thread = FIRST_WORKER; thread < crew->thread_count; thread++)
        crew->threads[thread] =
            worker_start(&crew->desks[thread], crew->entries, crew->common, thread - FIRST_WORKER);
    crew->threads[JANITOR] = janitor_start(&crew->desks[JANITOR], crew->entries);
    crew->threads[KEEPER] = keeper_start(&crew->desks[KEEPER], crew->entries, (struct chore){search, crew});
}

void crew_stop(struct crew *crew)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&crew->lock);

    crew->is_stopping = true;
    g_hash_table_foreach_remove(crew->outboxes, stop_unless_found, NULL);
    for (int thread = 0; thread < crew->thread_count; thread++)
        desk_close(&crew->desks[thread]);
}

void crew_join(struct crew *crew)
{
    for (int thread = 0; thread < crew->thread_count; thread++)
        pthread_join(crew->threads[thread], NULL);
}

void crew_free(struct crew *crew)
{
    for (int thread = 0; thread < crew->thread_count; thread++)
        desk_destroy(&crew->desks[thread]);
    g_hash_table_destroy(crew->outboxes);
    setback_destroy(&crew->setback);
    g_mutex_clear(&crew->lock);
    g_free(crew->threads);
    g_free(crew->desks);
    g_free(crew);
}

void crew_wake_workers(struct crew *crew)
{
    for (int thread = FIRST_WORKER; thread < crew->thread_count; thread++)
        waker_wake(&crew->desks[thread].waker);
}

bool crew_list(struct crew *crew, GPtrArray *outboxes, struct error *err)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&crew->lock);
    GHashTableIter iterator;

    g_hash_table_iter_init(&iterator, crew->outboxes);
    for (void *outbox; g_hash_table_iter_next(&iterator, NULL, &outbox);)
        g_ptr_array_add(outboxes, outbox_ref(outbox));
    if (crew->doubt.kind != ERROR_NONE)
        *err = crew->doubt;
    return crew->doubt.kind == ERROR_NONE;
}
