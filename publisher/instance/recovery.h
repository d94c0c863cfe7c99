/* Sets a table's positions anew if it was restored or its sequence went back. That reads the whole table, so
 * one that takes long gets a thread and a connection of its own. Only the keeper's thread calls it. */
#pragma once

#include "store/db.h"

struct recovery;

/* False, with the cause, until it is known that the positions are right. `*recovery` starts as NULL, and
 * stands for that thread while there is one. */
MUST_CHECK bool recovery_run(struct recovery **recovery, struct db *db, const struct settings *settings,
                             struct error *err);

bool recovery_is_under_way(const struct recovery *recovery);

/* Waits for the thread, if there is one, and frees it. */
void recovery_await(struct recovery *recovery);
