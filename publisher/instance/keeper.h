/* The thread that has a member for each outbox of a database, and looks at all their sequences at once. */
#pragma once

#include "instance/desk.h"
#include "store/db.h"

#include <pthread.h>

/* A chore that is about no one outbox. It returns when it is due again. */
struct chore {
    int64_t (*run)(void *context, struct db *host);
    void *context;
};

/* `entries` are the database's. The thread ends once the desk is closed, and every outbox has been left. */
pthread_t keeper_start(struct desk *desk, const GPtrArray *entries, struct chore chore);
