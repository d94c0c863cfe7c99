/* A sleep that other threads can cut short. One thread sleeps; any thread wakes. */
#pragma once

#include <stdint.h>

struct waker {
    int fd; /* an eventfd, which a library may write to as well */
};

void waker_init(struct waker *waker);
void waker_destroy(struct waker *waker);

/* Ends the current sleep, or the next one. */
void waker_wake(struct waker *waker);
void waker_sleep(struct waker *waker, int64_t timeout_ms);
