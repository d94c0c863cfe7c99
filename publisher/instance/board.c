#include "instance/board.h"

#include "base/clock.h"

#include <pthread.h>

enum {
    STUCK_MS = 7000
};

struct post {
    struct waker waker;
    int64_t seen_ms;
    bool busy;
    struct error trouble;
};

struct board {
    int workers;
    struct post *posts; /* the keeper's, then the workers' */

    pthread_mutex_t lock; /* guards the rest, and the posts but for their wakers */
    struct view now;
    GPtrArray *pauses;
};

static struct post *post_of(const struct board *board, int post)
{
    return &board->posts[post - BOARD_KEEPER];
}

static struct slot *slot_at(const struct board *board, guint index)
{
    return &g_array_index(board->now.slots, struct slot, index);
}

struct board *board_new(int workers)
{
    struct board *board = g_new0(struct board, 1);

    board->workers = workers;
    board->posts = g_new0(struct post, workers + 1);
    for (int post = BOARD_KEEPER; post < workers; post++) {
        waker_init(board_waker(board, post));
        post_of(board, post)->seen_ms = clock_ms();
    }
    error_set(&post_of(board, BOARD_KEEPER)->trouble, ERROR_UNAVAILABLE, "PostgreSQL has not answered yet");
    pthread_mutex_init(&board->lock, NULL);
    board->now.slots = g_array_new(FALSE, FALSE, sizeof(struct slot));
    board->now.horizon = HORIZON_UNKNOWN;
    board->pauses = g_ptr_array_new_with_free_func(g_free);
    return board;
}

void board_free(struct board *board)
{
    for (int post = BOARD_KEEPER; post < board->workers; post++)
        waker_destroy(board_waker(board, post));
    g_ptr_array_unref(board->pauses);
    g_array_unref(board->now.slots);
    pthread_mutex_destroy(&board->lock);
    g_free(board->posts);
    g_free(board);
}

struct waker *board_waker(struct board *board, int post)
{
    return &post_of(board, post)->waker;
}

void board_wake_workers(void *board)
{
    for (int worker = 0; worker < ((struct board *)board)->workers; worker++)
        waker_wake(board_waker(board, worker));
}

void board_check_in(struct board *board, int post, bool busy, const struct error *trouble)
{
    struct post *entry = post_of(board, post);

    pthread_mutex_lock(&board->lock);
    entry->seen_ms = clock_ms();
    entry->busy = busy;
    if (trouble)
        entry->trouble = *trouble;
    else
        entry->trouble.kind = ERROR_NONE;
    pthread_mutex_unlock(&board->lock);
}

static bool post_is_healthy(const struct post *post, struct error *err)
{
    int64_t silent_ms = clock_ms() - post->seen_ms;

    if (post->trouble.kind != ERROR_NONE) {
        *err = post->trouble;
        return false;
    }
    return silent_ms < STUCK_MS ||
           error_set(err, ERROR_UNAVAILABLE, "a thread has been waiting for a server for %d s",
                     (int)(silent_ms / 1000));
}

bool board_is_healthy(struct board *board, struct error *err)
{
    bool healthy = true;

    pthread_mutex_lock(&board->lock);
    for (int post = BOARD_KEEPER; healthy && post < board->workers; post++)
        healthy = post_is_healthy(post_of(board, post), err);
    pthread_mutex_unlock(&board->lock);
    return healthy;
}

bool board_has_begun(struct board *board)
{
    pthread_mutex_lock(&board->lock);
    bool begun = board->now.trusted_until_ms != 0;
    pthread_mutex_unlock(&board->lock);
    return begun;
}

bool board_is_idle(struct board *board)
{
    bool idle = true;

    pthread_mutex_lock(&board->lock);
    for (int worker = 0; worker < board->workers; worker++)
        idle &= !post_of(board, worker)->busy;
    pthread_mutex_unlock(&board->lock);
    return idle;
}

void board_stop(struct board *board, int64_t stop_by_ms)
{
    pthread_mutex_lock(&board->lock);
    board->now.stop_by_ms = stop_by_ms;
    pthread_mutex_unlock(&board->lock);
    board_wake_workers(board);
}

bool board_is_stopping(struct board *board)
{
    pthread_mutex_lock(&board->lock);
    bool stopping = board->now.stop_by_ms != 0;
    pthread_mutex_unlock(&board->lock);
    return stopping;
}

static bool is_listed(GPtrArray *names, const char *name)
{
    return g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL);
}

bool board_is_paused(struct board *board, const char *destination)
{
    pthread_mutex_lock(&board->lock);
    bool paused = board->now.paused || is_listed(board->pauses, destination);
    pthread_mutex_unlock(&board->lock);
    return paused;
}

void board_list_pauses(struct board *board, GPtrArray *names)
{
    g_ptr_array_set_size(names, 0);
    pthread_mutex_lock(&board->lock);
    for (guint i = 0; i < board->pauses->len; i++)
        g_ptr_array_add(names, g_strdup(board->pauses->pdata[i]));
    pthread_mutex_unlock(&board->lock);
}

static int find_slot(const struct board *board, int partition)
{
    for (guint i = 0; i < board->now.slots->len; i++)
        if (slot_at(board, i)->lease.partition == partition)
            return (int)i;
    return -1;
}

bool board_owns(struct board *board, int partition)
{
    pthread_mutex_lock(&board->lock);
    int index = find_slot(board, partition);
    bool owns = index >= 0 && slot_at(board, (guint)index)->state == SLOT_OWNED;
    pthread_mutex_unlock(&board->lock);
    return owns;
}

void board_view(struct board *board, int worker, struct view *view)
{
    GArray *slots = g_array_set_size(view->slots, 0);

    pthread_mutex_lock(&board->lock);
    *view = board->now;
    view->slots = slots;
    for (guint i = 0; i < board->now.slots->len; i++) {
        struct slot *slot = slot_at(board, i);

        if (slot->worker == worker) {
            g_array_append_vals(slots, slot, 1);
            slot->lease.lane_is_due = false;
        }
    }
    pthread_mutex_unlock(&board->lock);
}

void board_release(struct board *board, int partition)
{
    pthread_mutex_lock(&board->lock);
    g_array_remove_index(board->now.slots, (guint)find_slot(board, partition));
    pthread_mutex_unlock(&board->lock);
    waker_wake(board_waker(board, BOARD_KEEPER));
}

void board_list_leases(struct board *board, bool with_lost, GArray *leases)
{
    g_array_set_size(leases, 0);
    pthread_mutex_lock(&board->lock);
    for (guint i = 0; i < board->now.slots->len; i++)
        if (with_lost || slot_at(board, i)->state != SLOT_LOST)
            g_array_append_vals(leases, &slot_at(board, i)->lease, 1);
    pthread_mutex_unlock(&board->lock);
}

static int load_of(const struct board *board, int worker)
{
    int load = 0;

    for (guint i = 0; i < board->now.slots->len; i++)
        load += slot_at(board, i)->worker == worker && slot_at(board, i)->state == SLOT_OWNED;
    return load;
}

int board_count_owned(struct board *board)
{
    int owned = 0;

    pthread_mutex_lock(&board->lock);
    for (guint i = 0; i < board->now.slots->len; i++)
        owned += slot_at(board, i)->state == SLOT_OWNED;
    pthread_mutex_unlock(&board->lock);
    return owned;
}

/* Returns whether the lease has just been found lost. */
static bool update_slot(struct board *board, struct slot *slot, const GArray *leases)
{
    for (guint i = 0; i < leases->len; i++) {
        const struct lease *lease = &g_array_index(leases, struct lease, i);

        if (lease->token == slot->lease.token) {
            slot->lease.lane_is_due = lease->lane_is_due;
            if (lease->lane_is_due)
                waker_wake(board_waker(board, slot->worker));
            return false;
        }
    }
    bool is_news = slot->state != SLOT_LOST;
    slot->state = SLOT_LOST;
    return is_news;
}

int board_post_survey(struct board *board, const struct survey *survey, int64_t trusted_until_ms,
                      const char *deployment)
{
    int lost = 0;

    pthread_mutex_lock(&board->lock);
    for (guint i = 0; i < board->now.slots->len; i++)
        lost += update_slot(board, slot_at(board, i), survey->leases);
    bool is_news =
        lost > 0 || board->now.trusted_until_ms <= clock_ms() || board->pauses->len != survey->pauses->len;

    g_ptr_array_set_size(board->pauses, 0);
    for (guint i = 0; i < survey->pauses->len; i++)
        g_ptr_array_add(board->pauses, g_strdup(survey->pauses->pdata[i]));
    board->now.paused = is_listed(board->pauses, "");
    board->now.trusted_until_ms = trusted_until_ms;
    g_strlcpy(board->now.deployment, deployment, sizeof board->now.deployment);
    pthread_mutex_unlock(&board->lock);
    if (is_news)
        board_wake_workers(board);
    return lost;
}

void board_post_sequence(struct board *board, int64_t horizon, int64_t last_value)
{
    pthread_mutex_lock(&board->lock);
    bool is_news = horizon != board->now.horizon || last_value != board->now.last_value;

    board->now.horizon = horizon;
    board->now.last_value = last_value;
    pthread_mutex_unlock(&board->lock);
    if (is_news)
        board_wake_workers(board);
}

void board_assign(struct board *board, const struct lease *lease)
{
    struct slot slot = {.lease = *lease, .state = SLOT_OWNED};

    pthread_mutex_lock(&board->lock);
    for (int worker = 1; worker < board->workers; worker++)
        if (load_of(board, worker) < load_of(board, slot.worker))
            slot.worker = worker;
    g_array_append_val(board->now.slots, slot);
    board->now.horizon = HORIZON_UNKNOWN;
    pthread_mutex_unlock(&board->lock);
    waker_wake(board_waker(board, slot.worker));
}

void board_give_one(struct board *board)
{
    struct slot *chosen = NULL;
    int heaviest = 0;

    pthread_mutex_lock(&board->lock);
    for (guint i = 0; i < board->now.slots->len; i++) {
        struct slot *slot = slot_at(board, i);
        int load = slot->state == SLOT_OWNED ? load_of(board, slot->worker) : -1;

        if (load >= heaviest) {
            chosen = slot;
            heaviest = load;
        }
    }
    if (chosen) {
        chosen->state = SLOT_GIVING;
        waker_wake(board_waker(board, chosen->worker));
    }
    pthread_mutex_unlock(&board->lock);
}

void board_give_all(struct board *board)
{
    while (board_count_owned(board) > 0)
        board_give_one(board);
}
