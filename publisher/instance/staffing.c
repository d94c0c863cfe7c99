#include "instance/staffing.h"

enum {
    CALM_MS = 1000,
    AFTER_STUCK_MS = 5000,
};

/* Duplicates: a partition moves only once all that was read of it is settled. A move that is not through at
 * the next review is called off, so a slow destination holds up no other for longer than that. */
void staffing_review(struct staffing *staffing, const struct outbox *outbox, int64_t now_ms)
{
    const struct publisher_settings *publisher = &outbox->settings->publisher;
    uint64_t read = outbox->counters->batch_rows.sum;

    if (now_ms < staffing->review_ms)
        return;
    /* A lone outbox may begin with a backlog. Of many, few will. */
    bool is_busy = staffing->review_ms ? read - staffing->read >= (uint64_t)publisher->batch_size
                                       : outbox->common->outboxes == 1;

    /* While many relays are busy, every worker has work anyway. */
    bool is_behind = outbox->common->busy_relays <= publisher->workers && board_is_behind(outbox->board);

    /* Each worker has its own requests in flight, so receivers need them all at any rate. */
    if (is_busy || is_behind || settings_have_http_route(outbox->settings))
        staffing->calm_ms = now_ms + CALM_MS;
    staffing->read = read;
    bool was_stuck = board_call_off_moves(outbox->board);

    staffing->review_ms = now_ms + (was_stuck ? AFTER_STUCK_MS : STAFFING_REVIEW_MS);
    if (!was_stuck)
        board_use_workers(outbox->board, now_ms < staffing->calm_ms ? publisher->workers : 1);
}
