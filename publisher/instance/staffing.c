#include "instance/staffing.h"

enum {
    REVIEW_MS = 250,
    CALM_MS = 1000,
    AFTER_STUCK_MS = 5000,
};

/* Each worker has its own requests in flight, so receivers need them all at any rate. */
static bool has_http_route(const struct settings *settings)
{
    for (size_t i = 0; i < settings->route_count; i++)
        if (settings->routes[i].url)
            return true;
    return false;
}

/* Duplicates: a partition moves only once all that was read of it is settled. A move that is not through at
 * the next review is called off, so a slow destination holds up no other for longer than that. */
void staffing_review(struct staffing *staffing, const struct shared *shared, int64_t now_ms)
{
    const struct publisher_settings *publisher = &shared->settings->publisher;
    uint64_t read = shared->counters->batch_rows.sum;

    if (now_ms < staffing->review_ms)
        return;
    if (!staffing->review_ms || read - staffing->read >= (uint64_t)publisher->batch_size ||
        board_is_behind(shared->board) || has_http_route(shared->settings))
        staffing->busy_ms = now_ms;
    staffing->read = read;
    bool was_stuck = board_call_off_moves(shared->board);

    staffing->review_ms = now_ms + (was_stuck ? AFTER_STUCK_MS : REVIEW_MS);
    if (!was_stuck)
        board_use_workers(shared->board, now_ms - staffing->busy_ms < CALM_MS ? publisher->workers : 1);
}
