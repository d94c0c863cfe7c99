/* What is written beside the table for many events at once: batch leases and receipts. Each row of those
 * names some events of one bucket. Only for store/marked/. */
#pragma once

#include "store/marked/parts.h"

typedef struct {
    bool is_written;
    GHashTable *named; /* the set of small numbers that the statement returns last */
} batch_answer;

static inline void batch_answer_clear(batch_answer *answer)
{
    g_clear_pointer(&answer->named, g_hash_table_destroy);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(batch_answer, batch_answer_clear)

/* The parameters of sql/batches/runs.sql, and the fence's. A run has one bucket, branch and schema, or also
 * one destination. Returns the deliveries in the order of :events. */
GPtrArray *batches_bind(db_params *params, const GPtrArray *deliveries, bool by_destination, bool durable);

/* Runs a statement that writes for all the deliveries or for none. Those that it finds set aside are then no
 * longer taken for appended, and have a version that no row has. */
MUST_CHECK bool batches_write(struct marked *self, const char *statement, db_params *params,
                              const GPtrArray *deliveries, batch_answer *answer, struct error *err);

/* Ends the batch leases of those that have any. */
MUST_CHECK bool batches_release(struct marked *self, const GPtrArray *deliveries, struct error *err);
