/* Purges the table and audits it for hidden rows, on its own thread, while the instance owns partition 0. */
#pragma once

#include "instance/shared.h"

struct janitor;

struct janitor *janitor_start(const struct shared *shared);
void janitor_stop(struct janitor *janitor);
