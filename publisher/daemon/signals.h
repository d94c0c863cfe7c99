/* The signals that the daemon takes, and the limit on how long stopping takes. Only main's thread. */
#pragma once

#include <stdbool.h>

enum request {
    REQUEST_NONE,
    REQUEST_STOP,   /* SIGTERM or SIGINT */
    REQUEST_RELOAD, /* SIGHUP */
};

/* Before any other thread starts: those signals then wait to be asked for. */
void signals_hold(void);

/* Sleeps until one comes. */
enum request signals_await(int timeout_ms);

/* Whether SIGTERM or SIGINT is waiting to be asked for. */
bool signals_stop_is_pending(void);

/* Ends the process with `status` if it is still there after `delay_ms`. */
void signals_exit_after(int delay_ms, int status);
