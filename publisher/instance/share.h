/* How many partitions an instance should own. Every instance works it out from the same list. Pure. */
#pragma once

#include <stdbool.h>

/* `distributed` has an entry for each live instance, oldest first; `self` is this one's place in it.
 * An oldest instance that is not distributed gets everything; any other such instance stands by.
 * `turn` says which get the partitions that are left over, and differs from table to table. */
int share_of(int partitions, const bool *distributed, int instances, int self, unsigned turn);
