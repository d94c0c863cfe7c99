#include "sink/http/http.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    MAX_FILE_BYTES = 16384
};

/* Bounded and without blocking, as every request of the worker waits for it. */
static char *read_file(const char *path, struct error *err)
{
    char text[MAX_FILE_BYTES + 1];
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    ssize_t size = fd < 0 ? -1 : read(fd, text, sizeof text);
    int cause = size > MAX_FILE_BYTES ? EFBIG : errno;

    if (fd >= 0)
        close(fd);
    if (size < 0 || size > MAX_FILE_BYTES) {
        error_set(err, ERROR_FAILED, "cannot read bearer_file %s: %s", path, strerror(cause));
        return NULL;
    }
    text[size] = '\0';
    if (strlen(text) != (size_t)size) {
        error_set(err, ERROR_FAILED, "bearer_file %s holds zero bytes; save it as UTF-8, not UTF-16", path);
        return NULL;
    }
    return g_strdup(text + (g_str_has_prefix(text, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0));
}

char *bearer_read(const struct route *route, struct error *err)
{
    g_autofree char *token =
        route->bearer_file ? read_file(route->bearer_file, err) : g_strdup(route->bearer);

    if (!token)
        return NULL;

    const char *end = g_strstrip(token);
    while (g_ascii_isgraph(*end))
        end++;
    if (*token && !*end)
        return g_steal_pointer(&token);
    error_set(err, ERROR_FAILED, "the bearer token%s%s %s", route->bearer_file ? " in " : "",
              route->bearer_file ? route->bearer_file : "",
              *token ? "must be one word of printable ASCII" : "is empty");
    return NULL;
}
