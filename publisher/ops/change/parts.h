/* What the files that make a change to events share. Only for ops/change/. */
#pragma once

#include "ops/change/change.h"
#include "ops/change/copier.h"
#include "ops/change/sender.h"
#include "store/operator/selection.h"

struct action {
    const char *name;
    const char *done;
    enum effect effect;
    int statuses;   /* what it changes */
    int when_named; /* and these too, if they are asked for by id or status */
    const char *scope;
};

/* A change that is under way. */
struct work {
    struct db *db;
    const struct settings *settings;
    const struct change *change;
    const struct action *action;
    int statuses;              /* of the rows to select */
    struct event_change scope; /* what of them is changed */

    struct change_record *record;
    json_t *result;        /* as ops_change gives it */
    id_list *counted;      /* if set, it takes the ids of the events that count as changed */
    struct copier *copier; /* these two are a copy's */
    struct sender *sender;
    GPtrArray *bygone; /* of an erasure by ids: those whose events are gone, or were erased before */
    bool is_impatient; /* it has waited in vain for an event in flight */
};

/* tally.c */
json_t *tally_blank(const struct work *work);

/* Counts one event, by an `outcome` as in sql/ops/outcomes.sql, or not_found. */
void tally_event(const struct work *work, const char *id, const char *outcome, const char *status);

/* Puts the result into words. */
void tally_conclude(const struct work *work);

/* copy.c. A destination that does not take an event is no failure: the result then has `stopped`. */
MUST_CHECK bool copy_check(const struct settings *settings, const char *to, struct error *err);
MUST_CHECK bool copy_chunk(const struct work *work, const char **ids, struct error *err);

/* erase.c. Follows the erasure of the rows. */
MUST_CHECK bool erase_the_rest(const struct work *work, struct error *err);
