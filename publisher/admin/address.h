/* Network addresses as the admin settings spell them. Any thread. */
#pragma once

#include "base/error.h"

#include <netinet/in.h>
#include <sys/socket.h>

/* IPv4 is held in its IPv6 form, so that a client matches alike on either kind of socket. */
struct network {
    struct in6_addr address;
    unsigned prefix_bits;
};

/* Reads "10.0.0.0/8", "fd00::/8" or a single address. */
MUST_CHECK bool network_parse(const char *text, struct network *network);
bool network_contains(const struct network *network, const struct sockaddr *address);

/* The address without its port; free it with g_free. */
char *address_text(const struct sockaddr *address);

/* A socket that listens on "host:port", "[::1]:port" or ":port"; -1 on failure. */
int address_listen(const char *text, struct error *err);

/* Whether address_listen could read `text`. It opens no port, which a running instance may hold. */
MUST_CHECK bool address_check(const char *text, struct error *err);
