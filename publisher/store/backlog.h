/* What is left to send, for `run --drain`. On the connection's thread. */
#pragma once

#include "store/db.h"

struct backlog {
    bool has_ready;   /* new events, or changes that no instance has looked at */
    bool has_waiting; /* events that wait in their streams */
    int64_t progress; /* changes when rows of either kind move */
    bool paused;
    char waiting_cause[512];
    char failure[512]; /* the id and error of a failed event, if there is one */
};

MUST_CHECK bool backlog_read(struct db *db, struct backlog *backlog, struct error *err);
