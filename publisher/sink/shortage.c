#include "sink/shortage.h"

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

enum {
    DESCRIPTORS_OF_A_CLIENT = 8
};

static const struct {
    int code;
    const char *lack, *remedy;
} shortages[] = {
    {EMFILE, "file descriptors", "raise the limit of open files (LimitNOFILE, or ulimit -n)"},
    {ENFILE, "file descriptors", "raise the system's fs.file-max"},
    {ENOMEM, "memory", "give it more, or lower publisher.max_in_flight"},
    {ENOBUFS, "memory for sockets", "give it more, or lower publisher.max_in_flight"},
    {EAGAIN, "threads", "raise the limit of tasks (TasksMax, or ulimit -u)"},
    {EADDRNOTAVAIL, "local ports or addresses",
     "check net.ipv4.ip_local_port_range, and the host's addresses"},
};

bool shortage_is(int code, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shortages); i++) {
        if (shortages[i].code == code) {
            error_set(err, ERROR_UNAVAILABLE, "this process is out of %s (%s)", shortages[i].lack,
                      strerror(code));
            error_hint(err, "%s", shortages[i].remedy);
            return true;
        }
    }
    return false;
}

bool shortage_is_in(const char *message, struct error *err)
{
    for (size_t i = 0; i < G_N_ELEMENTS(shortages); i++)
        if (strstr(message, strerror(shortages[i].code)))
            return shortage_is(shortages[i].code, err);
    return false;
}

bool shortage_of_descriptors(struct error *err)
{
    int taken[DESCRIPTORS_OF_A_CLIENT];
    int count = 0;

    while (count < DESCRIPTORS_OF_A_CLIENT && (taken[count] = eventfd(0, EFD_CLOEXEC)) >= 0)
        count++;
    bool is_short = count < DESCRIPTORS_OF_A_CLIENT && shortage_is(errno, err);

    while (count > 0)
        close(taken[--count]);
    return is_short;
}
