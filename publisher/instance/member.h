/* Keeps the instance alive in one outbox's table: its heartbeat, its share of the partitions, the table's
 * conditions, and the horizon. The keeper's thread owns it. */
#pragma once

#include "instance/outbox.h"
#include "store/leases.h"

struct member;

/* It takes over the reference. */
struct member *member_new(struct outbox *outbox, struct db *host);
void member_free(struct member *member);

/* Does what is due, and returns when more will be. Testing the conditions takes a while, so it does that only
 * if it `*may_watch`, and then clears that. */
int64_t member_turn(struct member *member, bool *may_watch);

/* Whether it has ended the instance's leases, which it does once the workers have checked out. */
bool member_has_left(const struct member *member);

/* The keeper looks at many sequences at once. This is the member's part of that, or NULL if it takes none. */
struct look *member_prepare_look(struct member *member);

/* Returns how soon it wants another. */
int64_t member_take_look(struct member *member);

/* After a look that failed: each takes its own, until that succeeds. So the fault stays with its table. */
void member_look_alone(struct member *member);
