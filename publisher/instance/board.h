/* What an instance's threads tell each other. The instance owns it; any thread calls it, and none waits long.
 */
#pragma once

#include "base/waker.h"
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

struct board *board_new(int workers);
void board_free(struct board *board);

struct waker *board_waker(struct board *board, int thread);
void board_wake_workers(void *board);

/* Says that the thread is not stuck, how its relay is, and what troubles it. Either may be NULL. */
void board_check_in(struct board *board, int thread, const struct relay_state *state,
                    const struct error *trouble);

/* False, with the cause, if a thread is troubled or stuck. */
bool board_is_healthy(struct board *board, struct error *err);

/* What operators should know, though it stops nothing. ERROR_NONE withdraws it. */
void board_warn(struct board *board, const struct error *warning);
bool board_has_warning(struct board *board, struct error *warning);

/* Whether the keeper has got to work, whether no worker has any, and whether one has more to read. */
bool board_has_begun(struct board *board);
bool board_is_idle(struct board *board);
bool board_is_behind(struct board *board);

void board_stop(struct board *board, int64_t stop_by_ms);
bool board_is_stopping(struct board *board);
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
