#include "base/waker.h"

#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>

void waker_init(struct waker *waker)
{
    waker->fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (waker->fd < 0)
        g_error("cannot create an eventfd: %s", g_strerror(errno));
}

void waker_destroy(struct waker *waker)
{
    close(waker->fd);
}

void waker_wake(struct waker *waker)
{
    eventfd_write(waker->fd, 1);
}

void waker_sleep(struct waker *waker, int64_t timeout_ms)
{
    struct pollfd watched = {.fd = waker->fd, .events = POLLIN};
    eventfd_t wakes;

    if (poll(&watched, 1, (int)CLAMP(timeout_ms, 0, G_MAXINT)) > 0)
        eventfd_read(waker->fd, &wakes);
}
