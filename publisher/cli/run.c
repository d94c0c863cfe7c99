#include "cli/command.h"

#include "daemon/daemon.h"

static bool run(const struct invocation *invocation, struct error *err)
{
    return daemon_run(invocation->config, flag_is_given(invocation, "drain"), err);
}

static const struct flag flags[] = {
    {.name = "drain",
     .help =
         "Stop once nothing more can be sent now. The exit status is 0 if every due event was delivered."},
    {0},
};

const struct command command_run = {
    .name = "run",
    .summary = "Publish events until SIGTERM or SIGINT.",
    .description =
        "Any number of instances may run at once; they share the partitions by themselves. A server "
        "that is away is waited for. It never migrates.\n"
        "On either signal it finishes what is in flight, hands its partitions back, and exits within 9 s, "
        "once any reload is over. "
        "On SIGHUP it reads the configuration again, and keeps the old one if the new one has a mistake.",
    .example = "outbox run\n"
               "outbox run --drain --set publisher.workers=4",
    .flags = flags,
    .uses = USES_EVERYTHING,
    .is_daemon = true,
    .run_all = run,
};
