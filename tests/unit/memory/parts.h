/* What the two files of the source in memory share. */
#pragma once

#include "table.h"

enum {
    LOCKED_MS = 250
};

struct memory_source {
    struct source source;
    struct table *table;
    const struct settings *settings;
};

static inline struct table *table_of(struct source *source)
{
    return ((struct memory_source *)source)->table;
}

static inline const struct settings *settings_of(struct source *source)
{
    return ((struct memory_source *)source)->settings;
}

/* Each call begins and ends with this, so it may fail before its effect or after it. */
static inline bool is_reachable(const struct table *table, struct error *err)
{
    return !table->disturb || !table->disturb() || error_set(err, ERROR_UNAVAILABLE, "connection lost");
}

static inline bool holds(const struct table *table, const struct lease *lease)
{
    return table->partitions[lease->partition].token == lease->token;
}

static inline bool is_ours(const struct table *table, const GArray *leases, int partition)
{
    for (guint i = 0; i < leases->len; i++)
        if (g_array_index(leases, struct lease, i).token == table->partitions[partition].token)
            return true;
    return false;
}

/* NULL unless a committed row has this number now. */
static inline struct row *row_in(const struct slot *slot)
{
    return slot->row->number == slot->number && !slot->row->writer && !slot->row->is_gone ? slot->row : NULL;
}

static inline int branch_named(const char *destination)
{
    return *destination - 'a' + 1;
}

static inline int branch_of(const struct delivery *delivery)
{
    return delivery->reference.is_branch ? branch_named(delivery->bound_for) : WHOLE;
}

static inline struct entry *entry_of(const struct table *table, const struct delivery *delivery)
{
    return &table_slot(table, delivery->reference.number)->entries[branch_of(delivery)];
}

/* source.c */
struct reference refer_to(const struct row *row);
struct delivery *read_row(const struct table *table, const struct row *row);
void list_pauses(const struct table *table, GPtrArray *pauses);

/* Ends the delivery's lease, and notes its attempts and the status in its row. */
void write_progress(struct row *row, const struct delivery *delivery, enum event_status status);

/* waiting.c */
void remove_entry(struct table *table, struct entry *entry);
void fit_to_routes(struct source *source, int partition);
bool memory_park(struct source *source, const GPtrArray *deliveries, struct error *err);
bool memory_find_waiting(struct source *source, const GPtrArray *deliveries, bool *waits, struct error *err);
bool memory_review(struct source *source, const GArray *leases, struct review *review, struct error *err);
bool memory_scan_waiting(struct source *source, const GArray *leases, const GArray *queues,
                         const GArray *busy_streams, GArray *events, struct error *err);
bool memory_explain(struct source *source, const GArray *leases, const struct queue *queue, const char *cause,
                    struct error *err);
