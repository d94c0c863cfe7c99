/* A row of the outbox table while a worker holds it. The store makes it; the flow owns it once admitted. */
#pragma once

#include "relay/delivery.h"

enum {
    ROW_VERSION_SIZE = 10
};

struct row {
    struct delivery delivery; /* first, so that a sink's delivery is its row */

    /* As read. Partition, lane and seq address the row. */
    int scan; /* which of the read's scans found it */
    int64_t lane;
    int64_t seq;
    char version[ROW_VERSION_SIZE]; /* by which the store knows that nobody has changed it */
    bool edited;                    /* the store has found that its content is no longer as read */
    enum event_status status;
    int attempts;
    int64_t size;            /* of its key, headers and value in memory */
    int64_t oversize;        /* its size in the table, if that was too much to fetch */
    int64_t due_us;          /* since 1970 */
    int64_t delay_ms;        /* until deliver_at, if that is still to come */
    bool off_limits;         /* another program has a live lease on it, or there is news of a pause */
    const char *transaction; /* the Kafka transaction that may have carried it already */
    bool in_doubt;           /* that could not be found out; its verdict is VERDICT_UNAVAILABLE */

    struct partition *partition;
    struct target *target;
    struct stream *stream; /* NULL once its outcome is decided */
    GList partition_link, target_link, stream_link;
    bool reported; /* until then, a sink may be writing to its delivery */
    int64_t admitted_ms;
    int64_t stamped_ms; /* 0 if it is not stamped */

    /* Its outcome, unless it was delivered. */
    int64_t next_lane;
    bool charged; /* `attempts` went up, for the delivery's reason */

    char bytes[];
};

static inline void row_free(void *pointer)
{
    struct row *row = pointer;

    if (row)
        g_free(row->delivery.reason);
    g_free(row);
}
