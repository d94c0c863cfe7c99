/* The signals that stop the daemon, and the limit on how long stopping takes. Only main's thread. */
#pragma once

#include <stdbool.h>

/* Before any other thread starts: SIGTERM and SIGINT then wait to be asked for. */
void signals_hold(void);

/* Sleeps, and says whether a signal to stop has come. */
bool signals_await_stop(int timeout_ms);

/* Ends the process with `status` if it is still there after `delay_ms`. */
void signals_exit_after(int delay_ms, int status);
