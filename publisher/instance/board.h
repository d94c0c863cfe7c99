/* What threads tell each other about one outbox, which owns it. Any thread calls it, and none waits long. */
#pragma once

#include "instance/desk.h"
#include "relay/relay.h"

/* A worker's copy of the board, all taken at one moment. */
struct view {
    struct assignment assignment;
    int64_t stop_by_ms;
    char deployment[32]; /* empty until the keeper has seen the table */
};

struct board;

/* A thread is a worker's number, or BOARD_KEEPER. */
enum {
    BOARD_KEEPER = -1
};

/* `desks` are the crew's workers'. An outbox's worker 0 is the one at `home`, so that quiet outboxes, which
 * use only that one, are spread over all. */
struct board *board_new(struct desk *keeper, struct desk *desks, int workers, int home);
void board_free(struct board *board);

/* The number that the worker at this desk has here. */
int board_find_worker(const struct board *board, const struct desk *desk);

/* A thread is woken whenever there is news for it. Taking that says whether there was. */
void board_wake(struct board *board, int thread);
bool board_take_news(struct board *board, int thread);

/* Says how the thread's relay is, and what troubles it. Either may be NULL. */
void board_check_in(struct board *board, int thread, const struct relay_state *state,
                    const struct error *trouble);

/* False, with the cause, if a thread is troubled or stuck. */
bool board_is_healthy(struct board *board, struct error *err);

/* Whether the keeper has got to work, whether no worker has any, and whether one has more to read. */
bool board_has_begun(struct board *board);
bool board_is_idle(struct board *board);
bool board_is_behind(struct board *board);

/* After a stop each worker checks out, once it does nothing more for the outbox. */
void board_stop(struct board *board, int64_t stop_by_ms);
void board_check_out(struct board *board);
bool board_is_deserted(struct board *board);

bool board_owns(struct board *board, int partition);

/* For workers. A view reports a claim's changes once. A released partition that is still owned goes to the
 * worker that has the fewest. */
void board_view(struct board *board, int worker, struct view *view);
void board_release(struct board *board, int partition);

/* The rest is for the keeper. */
void board_list_leases(struct board *board, bool with_lost, GArray *leases);
int board_count_owned(struct board *board);

/* Takes in the claims whose leases the database shows, by their tokens, and returns how many others it has
 * lost. */
int board_post_claims(struct board *board, const GArray *claims, int64_t trusted_until_ms,
                      const char *deployment);
void board_post_sequence(struct board *board, const struct horizon *horizon, int64_t last_number);

/* Gives the partition to the worker that has the fewest. */
void board_assign(struct board *board, const struct lease *lease);

/* Has the partitions move, so that just the first `count` workers share them evenly. */
void board_use_workers(struct board *board, int count);

/* Leaves the partitions that have not moved yet where they are. Returns whether there were any. */
bool board_call_off_moves(struct board *board);

/* Has the workers finish and release partitions until the instance owns no more than `most`. */
void board_give_back(struct board *board, int most);
