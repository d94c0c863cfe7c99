#include "admin/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <netdb.h>
#include <string.h>
#include <unistd.h>

enum {
    IPV4_BITS = 32,
    IPV6_BITS = 128,
    LISTEN_BACKLOG = 128,
};

static struct in6_addr widen(struct in_addr narrow)
{
    struct in6_addr wide = {.s6_addr = {[10] = 0xff, [11] = 0xff}};

    wide.s6_addr32[3] = narrow.s_addr;
    return wide;
}

static struct in6_addr host_of(const struct sockaddr *address)
{
    return address->sa_family == AF_INET ? widen(((const struct sockaddr_in *)address)->sin_addr)
                                         : ((const struct sockaddr_in6 *)address)->sin6_addr;
}

bool network_parse(const char *text, struct network *network)
{
    g_auto(GStrv) parts = g_strsplit(text, "/", 2);
    struct in_addr narrow;
    guint64 width = IPV6_BITS;

    if (!parts[0])
        return false;
    if (inet_pton(AF_INET, parts[0], &narrow) == 1) {
        network->address = widen(narrow);
        width = IPV4_BITS;
    } else if (inet_pton(AF_INET6, parts[0], &network->address) != 1) {
        return false;
    }
    guint64 bits = width;
    if (parts[1] && !g_ascii_string_to_unsigned(parts[1], 10, 0, width, &bits, NULL))
        return false;
    network->prefix_bits = (unsigned)(IPV6_BITS - width + bits);
    return true;
}

bool network_contains(const struct network *network, const struct sockaddr *address)
{
    struct in6_addr host = host_of(address);

    for (unsigned bit = 0; bit < network->prefix_bits; bit++)
        if ((host.s6_addr[bit / 8] ^ network->address.s6_addr[bit / 8]) & (0x80U >> (bit % 8)))
            return false;
    return true;
}

char *address_text(const struct sockaddr *address)
{
    struct in6_addr host = host_of(address);
    char text[INET6_ADDRSTRLEN];

    return g_strdup(IN6_IS_ADDR_V4MAPPED(&host) ? inet_ntop(AF_INET, &host.s6_addr32[3], text, sizeof text)
                                                : inet_ntop(AF_INET6, &host, text, sizeof text));
}

/* Leaves errno set on failure. */
static int listen_on(const struct addrinfo *candidate)
{
    int fd = socket(candidate->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd < 0)
        return -1;
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (candidate->ai_family == AF_INET6)
        setsockopt(fd, IPPROTO_IPV6, IPV6_V6ONLY, &(int){0}, sizeof(int));
    if (bind(fd, candidate->ai_addr, candidate->ai_addrlen) == 0 && listen(fd, LISTEN_BACKLOG) == 0)
        return fd;
    int cause = errno;
    close(fd);
    errno = cause;
    return -1;
}

static struct addrinfo *resolve(const char *text, struct error *err)
{
    const char *colon = strrchr(text, ':');

    if (!colon || !g_ascii_string_to_unsigned(colon + 1, 10, 1, G_MAXUINT16, NULL, NULL)) {
        error_set(err, ERROR_USAGE, "admin.listen \"%s\" has no port from 1 to 65535", text);
    } else {
        size_t bracket = text[0] == '[' && colon[-1] == ']';
        g_autofree char *host = g_strndup(text + bracket, (size_t)(colon - text) - 2 * bracket);
        struct addrinfo hints = {.ai_flags = AI_PASSIVE | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
        struct addrinfo *found = NULL;
        int failure = getaddrinfo(*host ? host : NULL, colon + 1, &hints, &found);

        if (!failure)
            return found;
        error_set(err, ERROR_USAGE, "admin.listen \"%s\": %s", text, gai_strerror(failure));
    }
    error_hint(err, "write an address and a port, such as \"127.0.0.1:9464\" or \"[::]:9464\"");
    return NULL;
}

bool address_check(const char *text, struct error *err)
{
    struct addrinfo *found = resolve(text, err);

    if (!found)
        return false;
    freeaddrinfo(found);
    return true;
}

int address_listen(const char *text, struct error *err)
{
    struct addrinfo *found = resolve(text, err);

    if (!found)
        return -1;
    int fd = -1;
    for (const struct addrinfo *candidate = found; candidate && fd < 0; candidate = candidate->ai_next)
        fd = listen_on(candidate);
    if (fd < 0) {
        error_set(err, ERROR_FAILED, "cannot listen on %s: %s", text, g_strerror(errno));
        error_hint(err, "give admin.listen a free port and an address of this host");
    }
    freeaddrinfo(found);
    return fd;
}
