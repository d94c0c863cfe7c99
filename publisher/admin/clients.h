/* The open HTTP connections and their deadlines. libmicrohttpd only times out silence, so a client that
 * trickles bytes would keep its place for ever. It has a thread of its own; any thread may call. */
#pragma once

#include <stdbool.h>

enum {
    CLIENTS_MAX = 64, /* past this, the one that has waited longest without asking anything is dropped */
    CLIENT_REQUEST_MS = 10000, /* to send a whole request */
    CLIENT_ANSWER_MS = 60000,  /* for the work, and to read the answer */
};

struct clients;
struct client;

struct clients *clients_start(void);
void clients_stop(struct clients *clients);

/* The socket must stay open until clients_remove. */
struct client *clients_add(struct clients *clients, int socket);
void clients_remove(struct clients *clients, struct client *client);

/* Starts the time limit for an answer, or for the next request. */
void clients_set_answering(struct clients *clients, struct client *client, bool answering);
