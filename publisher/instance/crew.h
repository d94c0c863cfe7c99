/* The threads that serve one database's outboxes: a keeper, the workers and a janitor, each with a
 * connection. So a database that is away holds up no other. The instance owns it; any thread may ask it. */
#pragma once

#include "instance/outbox.h"

enum {
    CREW_GRACE_MS = 7500 /* for finishing what is in flight */
};

struct crew;

/* `entries` are the database's. The crew finds their outboxes, also those that come or go later. */
struct crew *crew_new(const GPtrArray *entries, struct common *common);
void crew_start(struct crew *crew);

/* Stops every outbox, and returns at once. crew_join then waits for the threads. */
void crew_stop(struct crew *crew);
void crew_join(struct crew *crew);
void crew_free(struct crew *crew);

void crew_wake_workers(struct crew *crew);

/* Appends a reference to each of its outboxes. False, with the cause, if there may be others. */
bool crew_list(struct crew *crew, GPtrArray *outboxes, struct error *err);
