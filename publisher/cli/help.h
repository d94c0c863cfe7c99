/* Prints --help from the command table, to stdout. Only main's thread. */
#pragma once

#include "cli/command.h"

#define PROGRAM_SUMMARY "Publishes the events of a PostgreSQL outbox table to Kafka or HTTP, in order."
#define EXIT_STATUS_TEXT "0 done; 1 it failed, or found a problem; 2 wrong usage or configuration."

void help_print_overview(void);
void help_print_command(const struct command *command);

/* "-c, --config FILE" and "outbox trace [OPTIONS] ID"; free them with g_free. */
char *help_flag_label(const struct flag *flag);
char *help_usage(const struct command *command);
