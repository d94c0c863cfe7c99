/* What the files of the marked source share. Only for store/marked/. */
#pragma once

#include "store/marked/source.h"
#include "store/query.h"

#include <string.h>

enum {
    TID_SIZE = 6, /* a version is a ctid and an xid */
    REFERENCE_SIZE = 30,
    MAX_ERROR_CHARACTERS = 2000,
};

struct marked {
    struct source source;
    struct db *db;
    const struct settings *settings;
    int64_t writer, turn; /* as in the table of batch leases */
    int64_t noted; /* no event of ours with a higher number has a batch lease, or a receipt for being sent */
};

static inline struct marked *marked_of(struct source *source)
{
    return (struct marked *)source;
}

static inline struct delivery *delivery_at(const GPtrArray *deliveries, guint index)
{
    return deliveries->pdata[index];
}

/* Whether its row lies in a segment of an append-only table, as far as we know. */
static inline bool marked_is_appended(const struct delivery *delivery)
{
    return memcmp(delivery->reference.version, (char[TID_SIZE]){0}, TID_SIZE) == 0;
}

/* For one that was set aside. No row has this version, so its copy is looked up when it is next needed. */
static inline void marked_forget_version(struct delivery *delivery)
{
    memset(delivery->reference.version, G_MAXINT8, VERSION_SIZE);
}

/* As the waiting table has it. */
static inline const char *marked_branch_of(const struct delivery *delivery)
{
    return delivery->reference.is_branch ? delivery->bound_for : "";
}

/* source.c. Those that are appended, or those that are not. */
GPtrArray *marked_choose(const GPtrArray *deliveries, bool appended);

/* These bind the parameters of sql/marked/fence.sql. */
void marked_bind_fence(db_params *params, const GArray *leases);
void marked_bind_fence_of(db_params *params, const GPtrArray *deliveries, bool durable);

/* Binds :partitions, :numbers, :identities and :branches. */
void marked_bind_events(db_params *params, const GPtrArray *deliveries);

/* Reads what sql/marked/reference.sql writes. */
struct reference marked_read_reference(const char *bytes);

/* scan.c */
bool marked_scan(struct source *source, const GArray *leases, struct scan *scan, struct error *err);

/* fetch.c. Without `whole`, events come without their content. */
bool marked_fetch(struct marked *self, const GArray *references, struct batch *batch, bool whole,
                  struct error *err);

/* branches.c */
bool marked_read_branches(struct source *source, const GPtrArray *events, struct error *err);

/* leases.c and marks.c */
bool marked_lease(struct source *source, const GPtrArray *deliveries, const char *transaction,
                  GPtrArray *refused, struct error *err);
bool marked_mark(struct source *source, const GPtrArray *deliveries, GPtrArray *refused, struct error *err);

/* waiting.c */
bool marked_park(struct source *source, const GPtrArray *deliveries, struct error *err);
bool marked_find_waiting(struct source *source, const GPtrArray *deliveries, bool *waits, struct error *err);
bool marked_review(struct source *source, const GArray *leases, struct review *review, struct error *err);
bool marked_scan_waiting(struct source *source, const GArray *leases, const GArray *queues,
                         const GArray *busy_streams, GArray *events, struct error *err);
bool marked_explain(struct source *source, const GArray *leases, const struct queue *queue, const char *cause,
                    struct error *err);

/* positions.c */
bool marked_open_partition(struct source *source, const struct lease *lease, bool reroute, GArray *unread,
                           struct error *err);
bool marked_store_position(struct source *source, const GArray *leases, const GArray *unread,
                           struct error *err);
