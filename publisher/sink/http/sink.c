/* The HTTP sink. Its thread runs all requests through one multi handle. */
#include "sink/http/http.h"

#include "base/log.h"
#include "sink/http/request.h"
#include "sink/shortage.h"

#include <assert.h>
#include <errno.h>
#include <sys/resource.h>

enum {
    MAX_IDLE_CONNECTIONS = 1024,
    LONGEST_SLEEP_MS = 60000,
};

struct http_sink {
    struct sink sink;
    struct waker *waker;
    GThread *thread;
    CURLM *multi;      /* NULL until the thread starts; the worker only wakes it */
    GHashTable *posts; /* the thread's own: those in flight, by their handle, which knows its delivery */

    GMutex lock; /* over the rest */
    GPtrArray *queued;
    GPtrArray *finished;
    bool closing;
};

static void move_all(GPtrArray *from, GPtrArray *to)
{
    g_ptr_array_extend(to, from, NULL, NULL);
    g_ptr_array_set_size(from, 0);
}

static void start_request(struct http_sink *http, struct delivery *delivery, GPtrArray *finished)
{
    g_autoptr(owned_post) post = request_new(delivery);

    if (post) {
        CURL *handle = post_handle(post);

        curl_easy_setopt(handle, CURLOPT_PRIVATE, delivery);
        if (curl_multi_add_handle(http->multi, handle) == CURLM_OK) {
            g_hash_table_insert(http->posts, handle, g_steal_pointer(&post));
            return;
        }
        request_judge(delivery, post, CURLE_OUT_OF_MEMORY);
    }
    g_ptr_array_add(finished, delivery);
}

/* For g_hash_table_foreach too. */
static void drop_request(void *handle, void *post, void *multi)
{
    curl_multi_remove_handle(multi, handle);
    post_free(post);
}

static void finish_requests(struct http_sink *http, GPtrArray *finished)
{
    int left;

    for (const CURLMsg *done; (done = curl_multi_info_read(http->multi, &left));) {
        struct post *post = g_hash_table_lookup(http->posts, done->easy_handle);
        struct delivery *delivery = NULL;

        curl_easy_getinfo(done->easy_handle, CURLINFO_PRIVATE, (char **)&delivery);
        request_judge(delivery, post, done->data.result);
        assert(delivery->verdict != VERDICT_NONE);
        g_ptr_array_add(finished, delivery);
        g_hash_table_remove(http->posts, done->easy_handle);
        drop_request(done->easy_handle, post, http->multi);
    }
}

/* Returns false once the sink is closing. */
static bool take_queued(struct http_sink *http, GPtrArray *deliveries)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&http->lock);

    move_all(http->queued, deliveries);
    return !http->closing;
}

static void hand_back(struct http_sink *http, GPtrArray *deliveries)
{
    if (deliveries->len == 0)
        return;
    g_mutex_lock(&http->lock);
    move_all(deliveries, http->finished);
    g_mutex_unlock(&http->lock);
    waker_wake(http->waker);
}

static void *transfer(void *argument)
{
    struct http_sink *http = argument;
    g_autoptr(GPtrArray) taken = g_ptr_array_new();
    g_autoptr(GPtrArray) finished = g_ptr_array_new();
    int running;

    log_set_context("http");
    while (take_queued(http, taken)) {
        for (guint i = 0; i < taken->len; i++)
            start_request(http, taken->pdata[i], finished);
        g_ptr_array_set_size(taken, 0);
        curl_multi_perform(http->multi, &running);
        finish_requests(http, finished);
        hand_back(http, finished);
        curl_multi_poll(http->multi, NULL, 0, LONGEST_SLEEP_MS, NULL);
    }
    g_hash_table_foreach(http->posts, drop_request, http->multi);
    return NULL;
}

/* Each request in flight is a socket, and the usual soft limit of 1,024 is there only for select(). */
static void allow_many_sockets(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_NOFILE, &limit) != 0)
        return;
    limit.rlim_cur = limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &limit);
}

static bool start_thread(struct http_sink *http, struct error *err)
{
    int lack = ENOMEM;

    allow_many_sockets();
    post_prepare_library();
    http->multi = curl_multi_init();
    if (http->multi) {
        /* By default the pool shrinks with the requests in flight, and every burst would connect anew. */
        curl_multi_setopt(http->multi, CURLMOPT_MAXCONNECTS, (long)MAX_IDLE_CONNECTIONS);

        /* A handle that got no descriptors is made all the same, but can never be woken. */
        lack = curl_multi_wakeup(http->multi) == CURLM_OK ? EAGAIN : EMFILE;
    }
    if (lack == EAGAIN && (http->thread = g_thread_try_new("http", transfer, http, NULL)))
        return true;
    g_clear_pointer(&http->multi, curl_multi_cleanup);
    return !shortage_is(lack, err);
}

static void send_delivery(struct sink *sink, struct delivery *delivery)
{
    struct http_sink *http = (struct http_sink *)sink;
    struct error shortage;

    delivery->partition = -1;
    delivery->offset = -1;
    delivery->retry_after_ms = 0;
    if (!http->multi && !start_thread(http, &shortage)) {
        delivery->verdict = VERDICT_UNAVAILABLE;
        delivery->reason = error_text(&shortage);
        g_ptr_array_add(http->finished, delivery); /* there is no thread to lock out */
        waker_wake(http->waker);
        return;
    }
    g_mutex_lock(&http->lock);
    bool first = http->queued->len == 0;
    g_ptr_array_add(http->queued, delivery);
    g_mutex_unlock(&http->lock);
    if (first)
        curl_multi_wakeup(http->multi);
}

static void collect_deliveries(struct sink *sink, GPtrArray *finished)
{
    struct http_sink *http = (struct http_sink *)sink;

    g_mutex_lock(&http->lock);
    move_all(http->finished, finished);
    g_mutex_unlock(&http->lock);
}

static void recall_deliveries(struct sink *sink)
{
    struct http_sink *http = (struct http_sink *)sink;
    g_autoptr(GPtrArray) recalled = g_ptr_array_new();

    take_queued(http, recalled);
    for (guint i = 0; i < recalled->len; i++) {
        struct delivery *delivery = recalled->pdata[i];

        delivery->verdict = VERDICT_RETURNED;
        delivery->reason = g_strdup("recalled before it was sent");
    }
    hand_back(http, recalled);
}

static void close_sink(struct sink *sink)
{
    struct http_sink *http = (struct http_sink *)sink;

    if (http->multi) {
        g_mutex_lock(&http->lock);
        http->closing = true;
        g_mutex_unlock(&http->lock);
        curl_multi_wakeup(http->multi);
        g_thread_join(http->thread);
        curl_multi_cleanup(http->multi);
    }
    g_hash_table_destroy(http->posts);
    g_ptr_array_free(http->queued, TRUE);
    g_ptr_array_free(http->finished, TRUE);
    g_mutex_clear(&http->lock);
    g_free(http);
}

struct sink *http_sink_open(struct waker *waker)
{
    struct http_sink *http = g_new0(struct http_sink, 1);

    http->sink = (struct sink){
        .send = send_delivery,
        .collect = collect_deliveries,
        .recall = recall_deliveries,
        .close = close_sink,
    };
    http->waker = waker;
    http->posts = g_hash_table_new(NULL, NULL);
    http->queued = g_ptr_array_new();
    http->finished = g_ptr_array_new();
    g_mutex_init(&http->lock);
    return &http->sink;
}
