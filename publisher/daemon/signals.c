#include "daemon/signals.h"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

static volatile sig_atomic_t late_status;

static sigset_t our_signals(void)
{
    sigset_t set;

    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGINT);
    sigaddset(&set, SIGHUP);
    return set;
}

void signals_hold(void)
{
    sigset_t set = our_signals();

    pthread_sigmask(SIG_BLOCK, &set, NULL);
    (void)signal(SIGPIPE, SIG_IGN);
}

enum request signals_await(int timeout_ms)
{
    sigset_t set = our_signals();
    const struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    int number = sigtimedwait(&set, NULL, &timeout);

    return number == SIGHUP ? REQUEST_RELOAD : number > 0 ? REQUEST_STOP : REQUEST_NONE;
}

bool signals_stop_is_pending(void)
{
    sigset_t set;

    return sigpending(&set) == 0 && (sigismember(&set, SIGTERM) == 1 || sigismember(&set, SIGINT) == 1);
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
