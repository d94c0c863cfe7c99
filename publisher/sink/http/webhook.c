#include "sink/http/http.h"

#include "sink/http/post.h"

#include <string.h>

bool webhook_post(const char *url, const char *json, int64_t timeout_ms, struct error *err)
{
    g_autoptr(owned_post) post = post_new(url, json, strlen(json), timeout_ms);

    post_add_header(post, "Content-Type", "application/json");

    CURLcode result = curl_easy_perform(post_handle(post));
    if (post_is_acknowledged(post))
        return true;

    g_autofree char *reason = post_describe_failure(post, result);
    return error_set(err, ERROR_UNAVAILABLE, "%s", reason);
}
