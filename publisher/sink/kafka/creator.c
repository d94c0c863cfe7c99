#include "sink/kafka/creator.h"

#include "base/clock.h"
#include "base/thread.h"
#include "sink/kafka/topics.h"

enum {
    TOPICS_A_REQUEST = 10,
    MS_A_TOPIC = 100,
    SOON_MS = 1000,
    SETTLING_MS = 3000, /* until the brokers and our watchers know of a new topic */
    RETRY_MS = 5000,
    UNWANTED_MS = 5000, /* a worker asks several times a second while it has events for the topic */
    FORGET_MS = 60000,
};

struct wish {
    char *name;
    int64_t since_ms, asked_ms;
    int64_t tried_ms; /* 0 before its first try has ended */
    bool is_queued;   /* or in the request under way */
    char *refusal, *remedy;
};

struct creator {
    const struct settings *settings;
    void (*created)(void *context);
    void *context;
    pthread_t thread;
    _Atomic bool closing;

    GMutex lock; /* guards the rest */
    GCond woken;
    GHashTable *wishes;      /* by name */
    GQueue untried, retries; /* so that many refused topics keep no new one waiting */
    int first_tries;         /* that have not ended */
    int64_t busy_until_ms;
};

static void wish_free(void *pointer)
{
    struct wish *wish = pointer;

    g_free(wish->name);
    g_free(wish->refusal);
    g_free(wish->remedy);
    g_free(wish);
}

static gboolean is_forgettable(void *name G_GNUC_UNUSED, void *value, void *context G_GNUC_UNUSED)
{
    const struct wish *wish = value;

    return !wish->is_queued && clock_ms() - wish->asked_ms > FORGET_MS;
}

/* The queue may be minutes long. A topic whose events were paused or given up meanwhile is not created. */
static void take_next(struct creator *creator, GPtrArray *taken)
{
    struct wish *wish = g_queue_pop_head(creator->untried.head ? &creator->untried : &creator->retries);

    if (clock_ms() - wish->asked_ms < UNWANTED_MS) {
        g_ptr_array_add(taken, wish);
    } else if (wish->tried_ms) {
        wish->is_queued = false;
    } else {
        creator->first_tries--;
        g_hash_table_remove(creator->wishes, wish->name);
    }
}

/* Waits until `not_before_ms`, and for wishes. Takes none once the creator is closing. */
static void take_wishes(struct creator *creator, int64_t not_before_ms, GPtrArray *taken)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&creator->lock);

    while (!creator->closing) {
        int64_t wait_ms = not_before_ms - clock_ms();

        if (wait_ms <= 0 && (creator->untried.head || creator->retries.head))
            break;
        g_cond_wait_until(&creator->woken, &creator->lock,
                          g_get_monotonic_time() +
                              (wait_ms > 0 ? wait_ms : FORGET_MS) * G_TIME_SPAN_MILLISECOND);
    }
    g_hash_table_foreach_remove(creator->wishes, is_forgettable, NULL);
    while (!creator->closing && taken->len < TOPICS_A_REQUEST &&
           (creator->untried.head || creator->retries.head))
        take_next(creator, taken);
}

static void note_try(struct creator *creator, struct wish *wish, const struct creation *creation)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&creator->lock);
    bool is_refused = creation->refusal.kind != ERROR_NONE;

    if (!is_refused && (!wish->tried_ms || wish->refusal))
        creator->busy_until_ms = clock_ms() + SETTLING_MS;
    creator->first_tries -= !wish->tried_ms;
    wish->tried_ms = clock_ms();
    wish->is_queued = false;
    g_free(wish->refusal);
    g_free(wish->remedy);
    wish->refusal = is_refused ? g_strdup(creation->refusal.message) : NULL;
    wish->remedy = is_refused ? g_strdup(creation->refusal.hint) : NULL;
}

static void create_all(struct creator *creator, const GPtrArray *wishes)
{
    g_autofree struct creation *creations = g_new0(struct creation, wishes->len);
    bool has_any = false;

    for (guint i = 0; i < wishes->len; i++)
        creations[i].name = ((const struct wish *)wishes->pdata[i])->name;
    topics_create_missing(creator->settings, creations, wishes->len, &creator->closing);
    for (guint i = 0; i < wishes->len; i++) {
        if (creations[i].is_new)
            log_info("created topic \"%s\"", creations[i].name);
        has_any |= creations[i].refusal.kind == ERROR_NONE;
        note_try(creator, wishes->pdata[i], &creations[i]);
    }
    if (has_any)
        creator->created(creator->context);
}

/* The rate: each topic that is tried, with any outcome, puts the next request off by MS_A_TOPIC. */
static void run(void *argument)
{
    struct creator *creator = argument;

    for (int64_t next_ms = 0; !creator->closing;) {
        g_autoptr(GPtrArray) wishes = g_ptr_array_new();

        take_wishes(creator, next_ms, wishes);
        next_ms = clock_ms() + (int64_t)wishes->len * MS_A_TOPIC;
        if (wishes->len > 0)
            create_all(creator, wishes);
    }
}

bool creator_want(struct creator *creator, const char *name, struct error *err)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&creator->lock);
    struct wish *wish = g_hash_table_lookup(creator->wishes, name);
    int64_t now_ms = clock_ms();

    if (!wish) {
        wish = g_new(struct wish, 1);
        *wish = (struct wish){.name = g_strdup(name), .since_ms = now_ms};
        g_hash_table_insert(creator->wishes, wish->name, wish);
        creator->first_tries++;
    }
    wish->asked_ms = now_ms;
    if (!wish->is_queued && (!wish->tried_ms || now_ms - wish->tried_ms >= RETRY_MS)) {
        g_queue_push_tail(wish->tried_ms ? &creator->retries : &creator->untried, wish);
        wish->is_queued = true;
        g_cond_signal(&creator->woken);
    }
    if (wish->refusal) {
        error_set(err, ERROR_UNAVAILABLE, "%s", wish->refusal);
        return error_hint(err, "%s", wish->remedy);
    }
    error_set(err, ERROR_UNAVAILABLE, "topic \"%s\" is being created", name);
    return now_ms - wish->since_ms < SOON_MS && creator->first_tries <= TOPICS_A_REQUEST;
}

bool creator_is_busy(struct creator *creator)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&creator->lock);

    return creator->first_tries > 0 || clock_ms() < creator->busy_until_ms;
}

struct creator *creator_open(const struct settings *settings, void (*created)(void *context), void *context)
{
    struct creator *creator = g_new0(struct creator, 1);

    creator->settings = settings;
    creator->created = created;
    creator->context = context;
    creator->wishes = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, wish_free);
    g_mutex_init(&creator->lock);
    g_cond_init(&creator->woken);
    creator->thread = thread_start("creator", run, creator);
    return creator;
}

void creator_close(struct creator *creator)
{
    if (!creator)
        return;
    g_mutex_lock(&creator->lock);
    creator->closing = true;
    g_cond_signal(&creator->woken);
    g_mutex_unlock(&creator->lock);
    pthread_join(creator->thread, NULL);
    g_queue_clear(&creator->untried);
    g_queue_clear(&creator->retries);
    g_hash_table_destroy(creator->wishes);
    g_cond_clear(&creator->woken);
    g_mutex_clear(&creator->lock);
    g_free(creator);
}
