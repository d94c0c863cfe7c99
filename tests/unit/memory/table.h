/* An outbox table in memory, with the application's side of it and a source over it. It has no threads, so
 * each call sees one snapshot; `disturb` lets things happen between two calls. */
#pragma once

#include "base/settings.h"
#include "relay/source.h"

enum {
    PARTITIONS = 4,
    ROW_BYTES = 1000,
    NO_KEY = -1,
    WHOLE = 0,    /* stands for all of an event; its branches are numbered from the destination "a" on */
    BRANCHES = 4, /* with that */
};

/* Of an event, or of one of its branches. */
struct progress {
    bool is_known; /* to the row */
    enum event_status status;
    int attempts;
    bool is_leased;
    const char *transaction; /* interned */
};

struct row {
    int id; /* its index */
    int64_t number;
    int key;
    int partition;
    const char *type; /* a literal */
    int payload;
    int64_t deliver_ms;

    int64_t writer; /* the open transaction that inserted it; 0 once that has ended */
    int64_t locker;
    bool is_gone; /* rolled back or deleted */
    int version;

    struct progress of[BRANCHES];
};

enum entry_state {
    ENTRY_NONE,
    ENTRY_WAITING,
    ENTRY_HOLDING,
    ENTRY_DELAYED,
    ENTRY_FAILED, /* of a branch that has left its stream */
};

struct entry {
    struct slot *slot;
    int branch;
    enum entry_state state;
    int64_t stream, left_stream;
    const char *destination, *cause; /* interned */
    int64_t due_ms;                  /* 0 for a first attempt */
    bool is_dead_letter;
};

/* A number that was drawn, with its entries in the waiting table. Its row may have another number by now. */
struct slot {
    int64_t number;
    struct row *row;
    struct entry entries[BRANCHES];
    bool has_notice, is_rerouted;
};

struct table {
    int64_t now_ms;
    GPtrArray *rows;
    GPtrArray *slots;   /* number 1 comes first */
    GPtrArray *entries; /* those that there are, in the order in which they were parked */
    GArray *holders;    /* as horizon_observe takes them */
    int64_t last_id;    /* of a transaction or a lease */
    const char *pause;  /* the paused destination, or NULL */
    struct {
        int64_t token;
        int64_t routes;
        GArray *unread;
    } partitions[PARTITIONS];

    bool (*disturb)(void); /* called before and after each call of a source, which fails if it says so */
    int64_t scan_cost;     /* the ranges and rows that scans have looked at */
};

enum change {
    CHANGE_RETRY,
    CHANGE_CANCEL,
    CHANGE_DELETE,
    CHANGE_PAYLOAD,
    CHANGE_TYPE, /* to "edited" */
};

void table_init(struct table *table);
void table_destroy(struct table *table);

int64_t table_begin(struct table *table);
void table_end(struct table *table, int64_t transaction, bool commits);
bool table_is_holder(const struct table *table, int64_t transaction);

/* With transaction 0, it commits at once. */
struct row *table_insert(struct table *table, int64_t transaction, int key, const char *type);
void table_change(struct table *table, struct row *row, enum change change);
void table_renumber(struct table *table, struct row *row);

/* Ends the partition's lease, and gives a new one. */
struct lease table_grant(struct table *table, int partition);

static inline struct slot *table_slot(const struct table *table, int64_t number)
{
    return table->slots->pdata[number - 1];
}

/* As sql/deliveries/status.sql. */
enum event_status row_status(const struct row *row, int branch);
bool row_has_failed_branch(const struct row *row);
bool row_is_leased(const struct row *row);

struct source *memory_source_open(struct table *table, const struct settings *settings);
