#include "admin/clients.h"

#include "base/clock.h"
#include "base/thread.h"
#include "base/waker.h"

#include <glib.h>
#include <stdatomic.h>
#include <sys/socket.h>

struct client {
    int socket;
    bool answering;
    int64_t deadline_ms;
};

struct clients {
    GMutex lock; /* of `open` and its clients */
    GPtrArray *open;
    atomic_bool stopping;
    struct waker waker;
    pthread_t thread;
};

/* The connection's own thread then reads the end of its input, and closes it. */
static void drop(struct clients *clients, struct client *client)
{
    shutdown(client->socket, SHUT_RDWR);
    g_ptr_array_remove_fast(clients->open, client);
}

/* Returns how long it is until the next deadline; none that is set later can come sooner. */
static int64_t drop_overdue(struct clients *clients)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clients->lock);
    int64_t now_ms = clock_ms();
    int64_t wait_ms = CLIENT_REQUEST_MS;

    for (guint i = clients->open->len; i-- > 0;) {
        struct client *client = clients->open->pdata[i];

        if (client->deadline_ms <= now_ms)
            drop(clients, client);
        else
            wait_ms = MIN(wait_ms, client->deadline_ms - now_ms);
    }
    return wait_ms;
}

static void enforce_deadlines(void *argument)
{
    struct clients *clients = argument;

    while (!clients->stopping)
        waker_sleep(&clients->waker, drop_overdue(clients));
}

struct clients *clients_start(void)
{
    struct clients *clients = g_new0(struct clients, 1);

    g_mutex_init(&clients->lock);
    clients->open = g_ptr_array_new();
    waker_init(&clients->waker);
    clients->thread = thread_start("admin", enforce_deadlines, clients);
    return clients;
}

void clients_stop(struct clients *clients)
{
    if (!clients)
        return;
    clients->stopping = true;
    waker_wake(&clients->waker);
    pthread_join(clients->thread, NULL);
    waker_destroy(&clients->waker);
    g_ptr_array_unref(clients->open);
    g_mutex_clear(&clients->lock);
    g_free(clients);
}

static bool goes_before(const struct client *one, const struct client *other)
{
    return one->answering != other->answering ? other->answering : one->deadline_ms < other->deadline_ms;
}

static void make_room(struct clients *clients)
{
    struct client *first = clients->open->pdata[0];

    for (guint i = 1; i < clients->open->len; i++)
        if (goes_before(clients->open->pdata[i], first))
            first = clients->open->pdata[i];
    drop(clients, first);
}

struct client *clients_add(struct clients *clients, int socket)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clients->lock);
    struct client *client = g_new(struct client, 1);

    *client = (struct client){.socket = socket, .deadline_ms = clock_ms() + CLIENT_REQUEST_MS};
    if (clients->open->len >= CLIENTS_MAX)
        make_room(clients);
    g_ptr_array_add(clients->open, client);
    return client;
}

void clients_remove(struct clients *clients, struct client *client)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clients->lock);

    g_ptr_array_remove_fast(clients->open, client);
    g_free(client);
}

void clients_set_answering(struct clients *clients, struct client *client, bool answering)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&clients->lock);

    client->answering = answering;
    client->deadline_ms = clock_ms() + (answering ? CLIENT_ANSWER_MS : CLIENT_REQUEST_MS);
}
