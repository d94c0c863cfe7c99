#include "sink/http/collector.h"

#include "base/clock.h"
#include "base/reason.h"
#include "sink/http/post.h"

enum {
    LOOK_MS = 50
};

struct collector {
    const struct tracing_settings *tracing;
    bool (*is_given_up)(void *context);
    void *context;
    CURLM *multi; /* it keeps the connection between requests */
};

struct collector *collector_new(const struct tracing_settings *tracing, bool (*is_given_up)(void *context),
                                void *context)
{
    post_prepare_library();
    const struct collector collector = {tracing, is_given_up, context, curl_multi_init()};

    if (!collector.multi)
        g_error("libcurl is out of memory");
    return g_memdup2(&collector, sizeof collector);
}

void collector_free(struct collector *collector)
{
    curl_multi_cleanup(collector->multi);
    g_free(collector);
}

static CURL *prepare(struct post *post, const struct tracing_settings *tracing)
{
    post_add_header(post, "Content-Type", "application/x-protobuf");
    for (char **pair = tracing->header_pairs; *pair; pair += 2)
        post_add_header(post, pair[0], pair[1]);
    CURL *handle = post_handle(post);

    if (tracing->certificate)
        curl_easy_setopt(handle, CURLOPT_CAINFO, tracing->certificate);
    curl_easy_setopt(handle, CURLOPT_SSLCERT, tracing->client_certificate);
    curl_easy_setopt(handle, CURLOPT_SSLKEY, tracing->client_key);
    curl_easy_setopt(handle, CURLOPT_KEYPASSWD,
                     ""); /* or an encrypted key would be asked about on the terminal */
    return handle;
}

static CURLcode perform(struct collector *collector, CURL *handle)
{
    const CURLMsg *done = NULL;
    int count = 0;

    if (curl_multi_add_handle(collector->multi, handle) != CURLM_OK)
        return CURLE_OUT_OF_MEMORY;
    while (curl_multi_perform(collector->multi, &count) == CURLM_OK &&
           !(done = curl_multi_info_read(collector->multi, &count)) &&
           !collector->is_given_up(collector->context))
        curl_multi_poll(collector->multi, NULL, 0, LOOK_MS, NULL);
    CURLcode result = done ? done->data.result : CURLE_OPERATION_TIMEDOUT;

    curl_multi_remove_handle(collector->multi, handle);
    return result;
}

/* The response is not shown, as it may repeat any part of a header. */
bool collector_post(struct collector *collector, const GString *body, int64_t until_ms,
                    int64_t *retry_after_ms, struct error *err)
{
    const struct tracing_settings *tracing = collector->tracing;
    g_autoptr(owned_post) post =
        post_new(tracing->url, body->str, body->len, CLAMP(until_ms - clock_ms(), 1, tracing->timeout_ms));
    CURLcode result = perform(collector, prepare(post, tracing));
    long status = post_status(post);

    if (post_is_acknowledged(post))
        return true;
    g_autofree char *failure = post_describe_failure(post, result);
    g_autofree char *reason = reason_without_response(failure);
    bool may_pass = status == 0 || status == 429 || (status >= 502 && status <= 504);

    *retry_after_ms = post_retry_after_ms(post);
    return error_set(err, may_pass ? ERROR_UNAVAILABLE : ERROR_FAILED, "%s", reason);
}
