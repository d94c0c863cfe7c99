#include "daemon/signals.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t late_status;

static sigset_t stop_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    return set;
}

void signals_hold(void)
{
    sigset_t set = stop_signals();

    pthread_sigmask(SIG_BLOCK, &set, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
}

bool signals_await_stop(int timeout_ms)
{
    sigset_t set = stop_signals();
    const struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};

    return sigtimedwait(&set, NULL, &timeout) > 0;
}

static void exit_now(int signal_number)
{
    (void)signal_number;
    _exit(late_status);
}

void signals_exit_after(int delay_ms, int status)
{
    const struct itimerval timer = {.it_value = {delay_ms / 1000, delay_ms % 1000 * 1000L}};

    late_status = status;
    (void)signal(SIGALRM, exit_now);
    setitimer(ITIMER_REAL, &timer, NULL);
}
