/* What the instance's threads tell each other. The instance owns it; any thread calls it, and none waits
 * long. */
#pragma once

#include "base/waker.h"
#include "store/leases.h"

enum slot_state {
    SLOT_OWNED,
    SLOT_GIVING, /* to be finished and given back */
    SLOT_LOST,   /* its lease is gone */
};

/* A partition that the keeper has given to a worker. It stays until the worker releases it. */
struct slot {
    struct lease lease;
    int worker;
    enum slot_state state;
};

/* A worker's copy of the board, all taken at one moment. */
struct view {
    GArray *slots;
    int64_t horizon;
    int64_t last_value; /* of the sequence */
    int64_t trusted_until_ms;
    bool paused;
    int64_t stop_by_ms; /* 0 until the instance is stopping */
    char deployment[32];
};

struct board;

/* A post is a worker's number, or BOARD_KEEPER. */
enum {
    BOARD_KEEPER = -1
};

struct board *board_new(int workers);
void board_free(struct board *board);

struct waker *board_waker(struct board *board, int post);
void board_wake_workers(void *board);

/* Says that the thread is not stuck, whether it has work in hand, and what troubles it (or NULL). */
void board_check_in(struct board *board, int post, bool busy, const struct error *trouble);

/* False, with the cause, if a thread is troubled or stuck. */
bool board_is_healthy(struct board *board, struct error *err);

/* Whether the keeper has got to work, and whether no worker has any. */
bool board_has_begun(struct board *board);
bool board_is_idle(struct board *board);

void board_stop(struct board *board, int64_t stop_by_ms);
bool board_is_stopping(struct board *board);
bool board_is_paused(struct board *board, const char *destination);
void board_list_pauses(struct board *board, GPtrArray *names); /* as copies, in place of what it held */
bool board_owns(struct board *board, int partition);

/* For workers. A view reports each due lane once. */
void board_view(struct board *board, int worker, struct view *view);
void board_release(struct board *board, int partition);

/* For the keeper. */
void board_list_leases(struct board *board, bool with_lost, GArray *leases);
int board_count_owned(struct board *board);

/* Takes in a survey, and returns how many leases it shows to be lost. */
int board_post_survey(struct board *board, const struct survey *survey, int64_t trusted_until_ms,
                      const char *deployment);
void board_post_sequence(struct board *board, int64_t horizon, int64_t last_value);

/* Also forgets the horizon, which may be from before a crash that the new lease is from after. */
void board_assign(struct board *board, const struct lease *lease);
void board_give_one(struct board *board);
void board_give_all(struct board *board);
