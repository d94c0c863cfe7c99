/* Named threads. Any thread. */
#pragma once

#include <pthread.h>

/* The name appears in the thread's log entries and in `top`. End the thread with pthread_join. */
pthread_t thread_start(const char *name, void (*run)(void *argument), void *argument);
