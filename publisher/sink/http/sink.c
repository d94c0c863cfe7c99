/* The HTTP sink. Its thread runs all requests through one multi handle. */
#include "sink/http/http.h"

#include "base/log.h"
#include "sink/http/series.h"
#include "sink/shortage.h"

#include <errno.h>
#include <sys/resource.h>

#define RECALLED "recalled before it was sent"

enum {
    MAX_IDLE_CONNECTIONS = 1024,
    LONGEST_SLEEP_MS = 60000,
};

struct http_sink {
    struct sink sink;
    struct waker *waker;
    GThread *thread;
    CURLM *multi;          /* NULL until the thread starts; the worker only wakes it */
    GPtrArray *run;        /* the worker's own: the deliveries since the last flush */
    GHashTable *under_way; /* the thread's own: series, by the handle of their request */

    GMutex lock;       /* over the rest */
    GPtrArray *queued; /* series */
    GPtrArray *finished;
    bool is_recalled;
    bool closing;
};

static void move_all(GPtrArray *from, GPtrArray *to)
{
    g_ptr_array_extend(to, from, NULL, NULL);
    g_ptr_array_set_size(from, 0);
}

/* Starts the series' next request, or frees it if it has none. */
static void go_on(struct http_sink *http, struct series *series, GPtrArray *finished)
{
    for (struct post *post; (post = series_next(series, finished));) {
        CURL *handle = post_handle(post);

        if (curl_multi_add_handle(http->multi, handle) == CURLM_OK) {
            g_hash_table_insert(http->under_way, handle, series);
            return;
        }
        series_judge(series, CURLE_OUT_OF_MEMORY, finished);
    }
    series_free(series);
}

static void finish_requests(struct http_sink *http, GPtrArray *finished)
{
    int left;

    for (const CURLMsg *message; (message = curl_multi_info_read(http->multi, &left));) {
        CURLMsg done = *message; /* which is freed with its handle */
        struct series *series = g_hash_table_lookup(http->under_way, done.easy_handle);

        g_hash_table_remove(http->under_way, done.easy_handle);
        curl_multi_remove_handle(http->multi, done.easy_handle);
        series_judge(series, done.data.result, finished);
        go_on(http, series, finished);
    }
}

static void drop_series(void *handle, void *series, void *multi)
{
    curl_multi_remove_handle(multi, handle);
    series_free(series);
}

static void recall_series(void *handle G_GNUC_UNUSED, void *series, void *finished)
{
    series_abandon(series, VERDICT_RETURNED, RECALLED, finished);
}

/* Returns false once the sink is closing. */
static bool take_orders(struct http_sink *http, GPtrArray *taken, bool *is_recalled)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&http->lock);

    if (http->closing)
        return false;
    move_all(http->queued, taken);
    *is_recalled = http->is_recalled;
    http->is_recalled = false;
    return true;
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
    bool is_recalled;
    int running;

    log_set_context("http");
    while (take_orders(http, taken, &is_recalled)) {
        if (is_recalled)
            g_hash_table_foreach(http->under_way, recall_series, finished);
        for (guint i = 0; i < taken->len; i++)
            go_on(http, taken->pdata[i], finished);
        g_ptr_array_set_size(taken, 0);
        curl_multi_perform(http->multi, &running);
        finish_requests(http, finished);
        hand_back(http, finished);
        curl_multi_poll(http->multi, NULL, 0, LONGEST_SLEEP_MS, NULL);
    }
    g_hash_table_foreach(http->under_way, drop_series, http->multi);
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
    g_ptr_array_add(((struct http_sink *)sink)->run, delivery);
}

static void abandon_queued(struct http_sink *http, enum verdict verdict, const char *reason)
{
    g_mutex_lock(&http->lock);
    for (guint i = 0; i < http->queued->len; i++) {
        series_abandon(http->queued->pdata[i], verdict, reason, http->finished);
        series_free(http->queued->pdata[i]);
    }
    g_ptr_array_set_size(http->queued, 0);
    g_mutex_unlock(&http->lock);
    waker_wake(http->waker);
}

static void flush_run(struct sink *sink)
{
    struct http_sink *http = (struct http_sink *)sink;
    g_autoptr(GPtrArray) packed = g_ptr_array_new();
    struct error shortage;

    series_pack(http->run, packed);
    g_ptr_array_set_size(http->run, 0);
    g_mutex_lock(&http->lock);
    move_all(packed, http->queued);
    g_mutex_unlock(&http->lock);
    if (http->multi || start_thread(http, &shortage)) {
        curl_multi_wakeup(http->multi);
    } else {
        g_autofree char *reason = error_text(&shortage);

        abandon_queued(http, VERDICT_UNAVAILABLE, reason);
    }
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

    if (!http->multi)
        return;
    abandon_queued(http, VERDICT_RETURNED, RECALLED);
    g_mutex_lock(&http->lock);
    http->is_recalled = true;
    g_mutex_unlock(&http->lock);
    curl_multi_wakeup(http->multi);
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
    g_hash_table_destroy(http->under_way);
    g_ptr_array_free(http->run, TRUE);
    g_ptr_array_set_free_func(http->queued, series_free);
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
        .flush = flush_run,
        .collect = collect_deliveries,
        .recall = recall_deliveries,
        .close = close_sink,
    };
    http->waker = waker;
    http->run = g_ptr_array_new();
    http->under_way = g_hash_table_new(NULL, NULL);
    http->queued = g_ptr_array_new();
    http->finished = g_ptr_array_new();
    g_mutex_init(&http->lock);
    return &http->sink;
}
