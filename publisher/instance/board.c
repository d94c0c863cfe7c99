#include "instance/board.h"

#include "base/clock.h"

#include <stdatomic.h>

#define LOCKED(board) g_autoptr(GMutexLocker) locker G_GNUC_UNUSED = g_mutex_locker_new(&(board)->lock)

enum {
    STUCK_MS = 7000
};

struct thread {
    struct desk *desk;
    _Atomic bool has_news;

    struct relay_state state; /* a worker's */
    struct error *trouble;    /* or NULL */
    GArray *claims;           /* a worker's */
};

struct board {
    int workers;
    GMutex lock; /* guards the rest, but for the threads' desks and news */
    int used;    /* how many of the workers get partitions */
    int checked_out;
    struct view now;
    struct thread threads[]; /* the keeper, then the workers */
};

static struct thread *thread_of(struct board *board, int thread)
{
    return &board->threads[thread - BOARD_KEEPER];
}

static struct claim *claim_at(const GArray *claims, guint index)
{
    return &g_array_index(claims, struct claim, index);
}

static bool is_owned(const struct claim *claim)
{
    return claim->state == CLAIM_OWNED || claim->state == CLAIM_MOVING;
}

static int load_of(struct board *board, int worker)
{
    const GArray *claims = thread_of(board, worker)->claims;
    int load = 0;

    for (guint i = 0; i < claims->len; i++)
        load += is_owned(claim_at(claims, i));
    return load;
}

static int total_load(struct board *board)
{
    int load = 0;

    for (int worker = 0; worker < board->workers; worker++)
        load += load_of(board, worker);
    return load;
}

static void give_to_lightest(struct board *board, const struct lease *lease)
{
    int lightest = 0;

    for (int worker = 1; worker < board->used; worker++)
        if (load_of(board, worker) < load_of(board, lightest))
            lightest = worker;
    g_array_append_vals(thread_of(board, lightest)->claims, &(struct claim){.lease = *lease}, 1);
    board_wake(board, lightest);
}

struct board *board_new(struct desk *keeper, struct desk *desks, int workers, int home)
{
    struct board *board = g_malloc0(sizeof *board + (size_t)(workers + 1) * sizeof(struct thread));

    board->workers = board->used = workers;
    for (int number = BOARD_KEEPER; number < workers; number++) {
        struct thread *thread = thread_of(board, number);

        thread->desk = number == BOARD_KEEPER ? keeper : &desks[(home + number) % workers];
        thread->claims = g_array_new(FALSE, FALSE, sizeof(struct claim));
    }
    thread_of(board, BOARD_KEEPER)->trouble = g_new(struct error, 1);
    error_set(thread_of(board, BOARD_KEEPER)->trouble, ERROR_UNAVAILABLE, "PostgreSQL has not answered yet");
    g_mutex_init(&board->lock);
    board->now.assignment.horizon.number = HORIZON_UNKNOWN;
    return board;
}

void board_free(struct board *board)
{
    for (int thread = BOARD_KEEPER; thread < board->workers; thread++) {
        g_free(thread_of(board, thread)->trouble);
        g_array_unref(thread_of(board, thread)->claims);
    }
    g_mutex_clear(&board->lock);
    g_free(board);
}

int board_find_worker(const struct board *board, const struct desk *desk)
{
    int worker = 0;

    while (board->threads[worker - BOARD_KEEPER].desk != desk)
        worker++;
    return worker;
}

void board_wake(struct board *board, int thread)
{
    if (!atomic_exchange(&thread_of(board, thread)->has_news, true))
        waker_wake(&thread_of(board, thread)->desk->waker);
}

bool board_take_news(struct board *board, int thread)
{
    return thread_of(board, thread)->has_news && atomic_exchange(&thread_of(board, thread)->has_news, false);
}

static void wake_owners(struct board *board)
{
    for (int worker = 0; worker < board->workers; worker++)
        if (thread_of(board, worker)->claims->len > 0)
            board_wake(board, worker);
}

void board_check_in(struct board *board, int thread, const struct relay_state *state,
                    const struct error *trouble)
{
    struct thread *entry = thread_of(board, thread);
    LOCKED(board);

    if (state)
        entry->state = *state;
    g_free(entry->trouble);
    entry->trouble = trouble ? g_memdup2(trouble, sizeof *trouble) : NULL;
}

bool board_is_healthy(struct board *board, struct error *err)
{
    LOCKED(board);

    for (int number = BOARD_KEEPER; number < board->workers; number++) {
        const struct thread *thread = thread_of(board, number);
        int64_t silent_ms = clock_ms() - thread->desk->seen_ms;

        if (thread->trouble) {
            *err = *thread->trouble;
            return false;
        }
        if (silent_ms >= STUCK_MS)
            return error_set(err, ERROR_UNAVAILABLE, "a thread has been waiting for a server for %d s",
                             (int)(silent_ms / 1000));
    }
    return true;
}

bool board_has_begun(struct board *board)
{
    LOCKED(board);

    return board->now.assignment.trusted_until_ms != 0;
}

bool board_is_idle(struct board *board)
{
    LOCKED(board);

    for (int worker = 0; worker < board->workers; worker++)
        if (thread_of(board, worker)->state.is_busy)
            return false;
    return true;
}

bool board_is_behind(struct board *board)
{
    LOCKED(board);

    for (int worker = 0; worker < board->workers; worker++)
        if (thread_of(board, worker)->state.is_behind)
            return true;
    return false;
}

void board_stop(struct board *board, int64_t stop_by_ms)
{
    LOCKED(board);

    board->now.assignment.is_stopping = true;
    board->now.stop_by_ms = stop_by_ms;
    for (int worker = 0; worker < board->workers; worker++)
        board_wake(board, worker);
}

void board_check_out(struct board *board)
{
    LOCKED(board);

    board->checked_out++;
    board_wake(board, BOARD_KEEPER);
}

bool board_is_deserted(struct board *board)
{
    LOCKED(board);

    return board->checked_out == board->workers;
}

/* Returns the claims that have the partition, or NULL. */
static GArray *find(struct board *board, int partition, guint *index)
{
    for (int worker = 0; worker < board->workers; worker++) {
        GArray *claims = thread_of(board, worker)->claims;

        for (*index = 0; *index < claims->len; ++*index)
            if (claim_at(claims, *index)->lease.partition == partition)
                return claims;
    }
    return NULL;
}

bool board_owns(struct board *board, int partition)
{
    LOCKED(board);
    guint index;
    const GArray *claims = find(board, partition, &index);

    return claims && is_owned(claim_at(claims, index));
}

void board_view(struct board *board, int worker, struct view *view)
{
    GArray *copy = g_array_set_size(view->assignment.claims, 0);
    LOCKED(board);
    GArray *claims = thread_of(board, worker)->claims;

    *view = board->now;
    view->assignment.claims = g_array_append_vals(copy, claims->data, claims->len);
    for (guint i = 0; i < claims->len; i++)
        claim_at(claims, i)->has_changes = false;
}

void board_release(struct board *board, int partition)
{
    LOCKED(board);
    guint index;
    GArray *claims = find(board, partition, &index);

    g_assert(claims);
    struct claim claim = *claim_at(claims, index);

    g_array_remove_index(claims, index);
    if (is_owned(&claim) && !board->now.assignment.is_stopping)
        give_to_lightest(board, &claim.lease);
    else
        board_wake(board, BOARD_KEEPER);
}

void board_list_leases(struct board *board, bool with_lost, GArray *leases)
{
    LOCKED(board);

    g_array_set_size(leases, 0);
    for (int worker = 0; worker < board->workers; worker++) {
        const GArray *claims = thread_of(board, worker)->claims;

        for (guint i = 0; i < claims->len; i++)
            if (with_lost || claim_at(claims, i)->state != CLAIM_LOST)
                g_array_append_val(leases, claim_at(claims, i)->lease);
    }
}

int board_count_owned(struct board *board)
{
    LOCKED(board);

    return total_load(board);
}

/* Returns whether its lease has just been found lost. */
static bool update_claim(struct claim *claim, const GArray *found)
{
    for (guint i = 0; i < found->len; i++) {
        if (claim_at(found, i)->lease.token == claim->lease.token) {
            claim->has_changes = claim_at(found, i)->has_changes;
            return false;
        }
    }
    bool is_news = claim->state != CLAIM_LOST;

    claim->state = CLAIM_LOST;
    return is_news;
}

int board_post_claims(struct board *board, const GArray *claims, int64_t trusted_until_ms,
                      const char *deployment)
{
    LOCKED(board);
    bool is_news = board->now.assignment.trusted_until_ms <= clock_ms();
    int lost = 0;

    for (int worker = 0; worker < board->workers; worker++) {
        const GArray *own = thread_of(board, worker)->claims;

        for (guint i = 0; i < own->len; i++) {
            lost += update_claim(claim_at(own, i), claims);
            is_news |= claim_at(own, i)->has_changes;
        }
    }
    board->now.assignment.trusted_until_ms = trusted_until_ms;
    g_strlcpy(board->now.deployment, deployment, sizeof board->now.deployment);
    if (is_news || lost > 0)
        wake_owners(board);
    return lost;
}

void board_post_sequence(struct board *board, const struct horizon *horizon, int64_t last_number)
{
    LOCKED(board);
    struct assignment *now = &board->now.assignment;

    if (!horizon_equal(horizon, &now->horizon) || last_number != now->last_number)
        wake_owners(board);
    now->horizon = *horizon;
    now->last_number = last_number;
}

/* Nothing is lost: the horizon is forgotten, as it may be from before a crash that the new lease is from
 * after. */
void board_assign(struct board *board, const struct lease *lease)
{
    LOCKED(board);

    give_to_lightest(board, lease);
    board->now.assignment.horizon = (struct horizon){.number = HORIZON_UNKNOWN};
}

void board_use_workers(struct board *board, int count)
{
    LOCKED(board);
    int most = (total_load(board) + count - 1) / count;

    board->used = count;
    for (int worker = 0; worker < board->workers; worker++) {
        const GArray *claims = thread_of(board, worker)->claims;
        int room = worker < count ? most : 0;

        for (guint i = 0; i < claims->len; i++) {
            if (claim_at(claims, i)->state != CLAIM_OWNED || room-- > 0)
                continue;
            claim_at(claims, i)->state = CLAIM_MOVING;
            board_wake(board, worker);
        }
    }
}

bool board_call_off_moves(struct board *board)
{
    LOCKED(board);
    bool had_some = false;

    for (int worker = 0; worker < board->workers; worker++) {
        const GArray *claims = thread_of(board, worker)->claims;

        for (guint i = 0; i < claims->len; i++) {
            if (claim_at(claims, i)->state != CLAIM_MOVING)
                continue;
            claim_at(claims, i)->state = CLAIM_OWNED;
            board_wake(board, worker);
            had_some = true;
        }
    }
    return had_some;
}

void board_give_back(struct board *board, int most)
{
    for (int owned = board_count_owned(board); owned > most; owned--) {
        LOCKED(board);
        int heaviest = 0;

        for (int worker = 1; worker < board->workers; worker++)
            if (load_of(board, worker) >= load_of(board, heaviest))
                heaviest = worker;
        const GArray *claims = thread_of(board, heaviest)->claims;
        guint index = claims->len;

        while (index > 0 && !is_owned(claim_at(claims, index - 1)))
            index--;
        if (index > 0)
            claim_at(claims, index - 1)->state = CLAIM_LEAVING;
        board_wake(board, heaviest);
    }
}
