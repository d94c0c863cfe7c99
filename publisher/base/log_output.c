#include "base/log_output.h"

#include <assert.h>
#include <errno.h>
#include <glib.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_QUEUED_BYTES = 1 << 20,
    STALLED_MS = 2000, /* a reader that takes nothing for so long is not waited for at exit */
};

static struct {
    GThread *writer; /* NULL while callers write for themselves */
    GMutex lock;
    GCond added;
    GCond written;
    GQueue lines;
    size_t bytes; /* of `lines`, and of the one that is being written */
} queue;

static log_gap_line *describe_gap;
static _Atomic uint64_t dropped;
static _Atomic uint64_t unreported; /* of those dropped */

/* Other processes share stderr's flags, so they are taken as they are: it may block, or not. */
static bool write_whole(const char *text)
{
    while (*text) {
        ssize_t written = write(STDERR_FILENO, text, strlen(text));

        if (written > 0)
            text += written;
        else if (written < 0 && (errno == EAGAIN || errno == EINTR))
            poll(&(struct pollfd){.fd = STDERR_FILENO, .events = POLLOUT}, 1, -1);
        else
            return false;
    }
    return true;
}

static void count_dropped(void)
{
    dropped++;
    unreported++;
}

static void write_line(const char *line)
{
    uint64_t missing = atomic_exchange(&unreported, 0);
    g_autofree char *gap = missing && describe_gap ? describe_gap(missing) : NULL;

    if (gap && !write_whole(gap))
        unreported += missing;
    if (!write_whole(line))
        count_dropped();
}

static void *write_queued(void *unused)
{
    g_mutex_lock(&queue.lock);
    for (;;) {
        while (queue.lines.length == 0)
            g_cond_wait(&queue.added, &queue.lock);
        g_autofree char *line = g_queue_pop_head(&queue.lines);

        g_mutex_unlock(&queue.lock);
        write_line(line);
        g_mutex_lock(&queue.lock);
        queue.bytes -= strlen(line);
        g_cond_signal(&queue.written);
    }
    return unused;
}

/* No waiting: the lock is never held during a write, and a full queue drops its oldest lines. So the gap is
 * always just before the next line to be written, and a daemon's last lines are kept. */
static void enqueue(char *line)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue.lock);

    queue.bytes += strlen(line);
    while (queue.bytes > MAX_QUEUED_BYTES && queue.lines.length > 0) {
        g_autofree char *oldest = g_queue_pop_head(&queue.lines);

        queue.bytes -= strlen(oldest);
        count_dropped();
    }
    assert(queue.bytes <= MAX_QUEUED_BYTES || queue.lines.length == 0);
    g_queue_push_tail(&queue.lines, line);
    g_cond_signal(&queue.added);
}

void log_output_write(char *line)
{
    if (queue.writer) {
        enqueue(line);
        return;
    }
    write_line(line);
    g_free(line);
}

void log_output_detach(log_gap_line *gap_line)
{
    struct stat target;
    sigset_t all;
    sigset_t before;

    describe_gap = gap_line;
    /* A file has no reader to wait for, and without a queue it has every line up to a crash. */
    if (fstat(STDERR_FILENO, &target) == 0 && S_ISREG(target.st_mode))
        return;
    /* The writer takes no signal: neither one that asks for a stop, nor the SIGPIPE of a closed pipe. */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    queue.writer = g_thread_new("log", write_queued, NULL);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void log_output_flush(void)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&queue.lock);
    bool is_read = true;

    while (queue.bytes > 0 && is_read)
        is_read = g_cond_wait_until(&queue.written, &queue.lock,
                                    g_get_monotonic_time() + STALLED_MS * G_TIME_SPAN_MILLISECOND);
}

uint64_t log_output_dropped(void)
{
    return dropped;
}
