#include "base/thread.h"

#include "base/log.h"

struct launch {
    char name[16];
    void (*run)(void *argument);
    void *argument;
};

static void *enter(void *pointer)
{
    struct launch launch = *(struct launch *)pointer;

    g_free(pointer);
    pthread_setname_np(pthread_self(), launch.name);
    log_set_context(launch.name);
    launch.run(launch.argument);
    return NULL;
}

pthread_t thread_start(const char *name, void (*run)(void *argument), void *argument)
{
    struct launch *launch = g_new(struct launch, 1);
    pthread_t thread;

    *launch = (struct launch){.run = run, .argument = argument};
    g_strlcpy(launch->name, name, sizeof launch->name);
    int failure = pthread_create(&thread, NULL, enter, launch);
    if (failure)
        g_error("cannot start thread %s: %s", name, g_strerror(failure));
    return thread;
}
