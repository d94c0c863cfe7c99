/* Runs a command for each outbox that it is for, and prints the results. One that fails stops no other, and
 * is named at the end. Only main's thread. */
#pragma once

#include "cli/command.h"

/* Keeps its connections from one run to the next. */
struct each;

struct each *each_new(const struct invocation *invocation);
void each_free(struct each *each);

/* Returns as a command's `run` does. With `is_repeated`, JSON takes one line, and text replaces the screen.
 */
bool each_run(struct each *each, bool is_repeated, struct error *err);

/* All three. */
bool each_outbox(const struct invocation *invocation, struct error *err);
