/* Linked into the program only under ThreadSanitizer, which knows POSIX threads but not the C11 threads that
 * librdkafka uses. These definitions take the place of glibc's, whose types have the same layout. */
#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <threads.h>

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

struct start {
    thrd_start_t function;
    void *argument;
};

static int outcome(int code)
{
    if (code == ETIMEDOUT)
        return thrd_timedout;
    return code ? thrd_error : thrd_success;
}

static void *run(void *data)
{
    struct start *start = data;

    return GINT_TO_POINTER(start->function(start->argument));
}

int thrd_create(thrd_t *thread, thrd_start_t function, void *argument)
{
    struct start *start = g_new(struct start, 1); /* never freed: this build does not look for leaks */

    *start = (struct start){function, argument};
    return outcome(pthread_create(thread, NULL, run, start));
}

int thrd_join(thrd_t thread, int *result)
{
    void *value = NULL;
    int code = pthread_join(thread, &value);

    if (result)
        *result = GPOINTER_TO_INT(value);
    return outcome(code);
}

int mtx_lock(mtx_t *mutex)
{
    return outcome(pthread_mutex_lock((pthread_mutex_t *)mutex));
}

int mtx_unlock(mtx_t *mutex)
{
    return outcome(pthread_mutex_unlock((pthread_mutex_t *)mutex));
}

void mtx_destroy(mtx_t *mutex)
{
    pthread_mutex_destroy((pthread_mutex_t *)mutex);
}

int cnd_wait(cnd_t *condition, mtx_t *mutex)
{
    return outcome(pthread_cond_wait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex));
}

int cnd_timedwait(cnd_t *condition, mtx_t *mutex, const struct timespec *until)
{
    return outcome(pthread_cond_timedwait((pthread_cond_t *)condition, (pthread_mutex_t *)mutex, until));
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

/* librdkafka frees things by counts of references that are not instrumented. And a stop that outlasts its
 * grace time exits without joining the threads. NOLINTBEGIN(bugprone-reserved-identifier) */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:librdkafka.so\nthread:thread_start\n";
}
/* NOLINTEND(bugprone-reserved-identifier) */
