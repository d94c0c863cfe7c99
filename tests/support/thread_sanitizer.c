/* Linked into the program only under ThreadSanitizer, which knows POSIX threads, but neither the C11 threads
 * that librdkafka uses nor GLib's locks. */
#include <errno.h>
#include <glib.h>
#include <pthread.h>
#include <threads.h>

/* C11 threads. These definitions take the place of glibc's, whose types have the same layout.
 * NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */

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

/* GLib's locks are bare futexes. The linker sends our calls of each function that tests/CMakeLists.txt lists
 * to its wrapper here, which tells the sanitizer what the real one does. g_cond_signal and g_cond_broadcast
 * need none: as with POSIX, it is the mutex that orders the two threads.
 * NOLINTBEGIN(bugprone-reserved-identifier) */
#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name

WRAP(g_mutex_lock);
WRAP(g_mutex_trylock);
WRAP(g_mutex_unlock);
WRAP(g_mutex_clear);
WRAP(g_cond_wait);
WRAP(g_cond_wait_until);
WRAP(g_async_queue_push_front);
WRAP(g_async_queue_timeout_pop);
WRAP(g_atomic_rc_box_release_full);

/* The sanitizer's own. Its header is not installed with every compiler that reads this file. */
void __tsan_acquire(void *address);
void __tsan_release(void *address);
void AnnotateRWLockAcquired(const char *file, int line, void *lock, size_t for_writing);
void AnnotateRWLockReleased(const char *file, int line, void *lock, size_t for_writing);
void AnnotateRWLockDestroy(const char *file, int line, void *lock);
void AnnotateIgnoreWritesBegin(const char *file, int line);
void AnnotateIgnoreWritesEnd(const char *file, int line);

static void note_locked(GMutex *mutex)
{
    AnnotateRWLockAcquired(__FILE__, __LINE__, mutex, TRUE);
}

static void note_unlocking(GMutex *mutex)
{
    AnnotateRWLockReleased(__FILE__, __LINE__, mutex, TRUE);
}

void __wrap_g_mutex_lock(GMutex *mutex)
{
    __real_g_mutex_lock(mutex);
    note_locked(mutex);
}

gboolean __wrap_g_mutex_trylock(GMutex *mutex)
{
    gboolean is_locked = __real_g_mutex_trylock(mutex);

    if (is_locked)
        note_locked(mutex);
    return is_locked;
}

void __wrap_g_mutex_unlock(GMutex *mutex)
{
    note_unlocking(mutex);
    __real_g_mutex_unlock(mutex);
}

void __wrap_g_mutex_clear(GMutex *mutex)
{
    AnnotateRWLockDestroy(__FILE__, __LINE__, mutex);
    __real_g_mutex_clear(mutex);
}

void __wrap_g_cond_wait(GCond *condition, GMutex *mutex)
{
    note_unlocking(mutex);
    __real_g_cond_wait(condition, mutex);
    note_locked(mutex);
}

gboolean __wrap_g_cond_wait_until(GCond *condition, GMutex *mutex, gint64 end_time)
{
    note_unlocking(mutex);
    gboolean in_time = __real_g_cond_wait_until(condition, mutex, end_time);
    note_locked(mutex);
    return in_time;
}

/* A queue's lock is taken inside GLib, out of the linker's reach. So the item carries the order from one
 * thread to the next, and the allocation of the queue's own links is ignored. */
void __wrap_g_async_queue_push_front(GAsyncQueue *queue, gpointer item)
{
    __tsan_release(item);
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    __real_g_async_queue_push_front(queue, item);
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
}

gpointer __wrap_g_async_queue_timeout_pop(GAsyncQueue *queue, guint64 timeout)
{
    AnnotateIgnoreWritesBegin(__FILE__, __LINE__);
    gpointer item = __real_g_async_queue_timeout_pop(queue, timeout);
    AnnotateIgnoreWritesEnd(__FILE__, __LINE__);
    if (item)
        __tsan_acquire(item);
    return item;
}

/* So is a count of references. Whoever drops the last one sees all that the others did before theirs. */
static _Thread_local GDestroyNotify clear_box;

static void acquire_and_clear(gpointer box)
{
    __tsan_acquire(box);
    clear_box(box);
}

void __wrap_g_atomic_rc_box_release_full(gpointer box, GDestroyNotify clear)
{
    __tsan_release(box);
    clear_box = clear;
    __real_g_atomic_rc_box_release_full(box, acquire_and_clear);
}

/* librdkafka is not instrumented. So the sanitizer sees neither the counts of references by which it frees
 * things and destroys its mutexes, nor the opening of the sockets that close_socket closes for it. And a stop
 * that outlasts its grace time exits without joining the threads. */
const char *__tsan_default_suppressions(void);
const char *__tsan_default_suppressions(void)
{
    return "called_from_lib:librdkafka.so\nrace:^mtx_destroy$\nrace:^close_socket$\nthread:thread_start\n";
}
/* NOLINTEND(bugprone-reserved-identifier) */
