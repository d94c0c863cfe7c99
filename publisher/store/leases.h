/* An instance's place among the others: its heartbeat, its leases, and its view of the sequence.
 * On the keeper's thread. */
#pragma once

#include "relay/relay.h"
#include "store/db.h"

struct heartbeat {
    int64_t instance;
    uint64_t published;
    double rate;
    const char *rates; /* JSON, by destination; may be NULL */
    const char *trouble;
    bool stopped;         /* by a condition, so the others should take its share */
    const GArray *leases; /* those to keep */
};

struct table_facts {
    bool same_origin; /* else leases_recover is needed */
    int partitions;
    char deployment[32];
};

MUST_CHECK bool leases_heartbeat(struct db *db, const struct settings *settings,
                                 const struct heartbeat *heartbeat, struct table_facts *facts,
                                 struct error *err);

/* Free it with survey_clear. */
struct survey {
    GArray *distributed; /* of bool: the live instances, oldest first */
    int self;            /* our place in that; -1 if we are not in the table */
    GArray *claims;      /* ours, with only the token of each lease */
    int leased;          /* by anyone */
    bool has_dead_owner;
};

MUST_CHECK bool leases_survey(struct db *db, int64_t instance, struct survey *survey, struct error *err);
void survey_clear(struct survey *survey);

/* Takes up to `count` free partitions that are not in `held`, and appends them to `taken`. */
MUST_CHECK bool leases_acquire(struct db *db, int64_t instance, int count, const GArray *held, GArray *taken,
                               struct error *err);
MUST_CHECK bool leases_leave(struct db *db, int64_t instance, struct error *err);

/* Rewinds the positions and ends every lease if the table was restored or its sequence went back. */
MUST_CHECK bool leases_recover(struct db *db, bool *had_to, struct error *err);

/* A look at one table's sequence. */
struct look {
    struct db *db;
    int64_t settled;

    int64_t last_number;
    int64_t era;     /* when the server started */
    GArray *holders; /* as read after the number; they may be left out if that is `settled` */
};

/* Takes the looks in one statement, so their tables must share a connection. */
MUST_CHECK bool leases_look(const GPtrArray *looks, struct error *err);

/* A positive number that nobody else draws. */
int64_t leases_random_id(void);

/* Begins a transaction in which no relay writes. End it at once, with leases_let_go. */
MUST_CHECK bool leases_hold(struct db *db, struct error *err);

/* Commits that transaction if its work has `succeeded`, and else rolls it back. Returns whether it has
 * committed. */
bool leases_let_go(struct db *db, bool succeeded, struct error *err);
