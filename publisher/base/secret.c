#include "base/secret.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    MAX_BYTES = 1 << 20,
    SLICE_MS = 20,
};

/* Appends what can be read now. Returns 0 at the end, and else why it stopped, as an errno. */
static int read_some(int fd, GString *bytes)
{
    char piece[4096];
    ssize_t size;

    while (bytes->len <= MAX_BYTES && (size = read(fd, piece, sizeof piece)) != 0) {
        if (size < 0)
            return errno;
        g_string_append_len(bytes, piece, size);
    }
    return bytes->len > MAX_BYTES ? EFBIG : 0;
}

static char *text_of(GString *bytes, const char *what, struct error *err)
{
    if (strlen(bytes->str) != bytes->len) {
        error_set(err, ERROR_UNAVAILABLE, "%s holds zero bytes; it must be UTF-8, not UTF-16", what);
        return NULL;
    }
    if (g_str_has_suffix(bytes->str, "\n"))
        g_string_truncate(bytes, bytes->len - (g_str_has_suffix(bytes->str, "\r\n") ? 2 : 1));
    return g_strdup(bytes->str +
                    (g_str_has_prefix(bytes->str, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
}

char *secret_read_file(const char *what, const char *path, struct error *err)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    g_autofree char *name = g_strconcat(what, " ", path, NULL);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    int failure = fd < 0 ? errno : read_some(fd, bytes);

    if (fd >= 0)
        close(fd);
    if (!failure)
        return text_of(bytes, name, err);
    error_set(err, ERROR_UNAVAILABLE, "cannot read %s: %s", name, g_strerror(failure));
    return NULL;
}

/* In a process group of its own, so that what it starts can be killed with it, and with none of the signals
 * blocked or ignored that the daemon has. Its errors are not kept, as they may show the secret too. */
static int spawn(char *const *command, int output, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t signals;

    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes,
                             POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    sigemptyset(&signals);
    posix_spawnattr_setsigmask(&attributes, &signals);
    sigaddset(&signals, SIGPIPE);
    posix_spawnattr_setsigdefault(&attributes, &signals);
    int failure = posix_spawnp(pid, command[0], &actions, &attributes, command, environ);

    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return failure;
}

/* Returns 0 with the `status` once the command has ended, and else an errno. It does not wait for the end of
 * the output, which an agent that the command has started may keep open. */
static int await_end(pid_t pid, int fd, const atomic_bool *is_cancelled, GString *bytes, int *status)
{
    int64_t deadline_ms = clock_ms() + SECRET_COMMAND_MS;
    int stopped_by = EAGAIN;

    while (stopped_by != EFBIG && clock_ms() < deadline_ms && !(is_cancelled && *is_cancelled)) {
        poll(&(struct pollfd){.fd = fd, .events = POLLIN}, stopped_by == EAGAIN, stopped_by ? SLICE_MS : 1);
        bool has_ended = waitpid(pid, status, WNOHANG) != 0;

        stopped_by = read_some(fd, bytes);
        if (has_ended)
            return stopped_by == EFBIG ? EFBIG : 0;
    }
    kill(-pid, SIGKILL);
    waitpid(pid, status, 0);
    return stopped_by == EFBIG ? EFBIG : ETIMEDOUT;
}

static int run(char *const *command, const atomic_bool *is_cancelled, GString *bytes, int *status)
{
    int ends[2];
    pid_t pid = 0;

    if (pipe2(ends, O_CLOEXEC) != 0)
        return errno;
    int failure = fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0 ? errno : spawn(command, ends[1], &pid);

    close(ends[1]);
    if (!failure)
        failure = await_end(pid, ends[0], is_cancelled, bytes, status);
    close(ends[0]);
    return failure;
}

char *secret_run_command(const char *what, char *const *command, const atomic_bool *is_cancelled,
                         struct error *err)
{
    g_autoptr(GString) bytes = g_string_new(NULL);
    int status = 0;
    int failure = run(command, is_cancelled, bytes, &status);

    if (failure == ETIMEDOUT)
        error_set(err, ERROR_UNAVAILABLE, "%s did not end within %d s", what, SECRET_COMMAND_MS / 1000);
    else if (failure == EFBIG)
        error_set(err, ERROR_UNAVAILABLE, "%s printed more than 1MB", what);
    else if (failure)
        error_set(err, ERROR_UNAVAILABLE, "cannot run %s: %s", what, g_strerror(failure));
    else if (WIFSIGNALED(status))
        error_set(err, ERROR_UNAVAILABLE, "%s was killed by signal %d", what, WTERMSIG(status));
    else if (WEXITSTATUS(status) != 0)
        error_set(err, ERROR_UNAVAILABLE, "%s failed with exit status %d", what, WEXITSTATUS(status));
    else
        return text_of(bytes, what, err);
    error_hint(err, "run it by hand, as the same user; what it prints is never logged");
    return NULL;
}
