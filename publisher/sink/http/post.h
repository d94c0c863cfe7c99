/* One POST and its answer. Only for sink/http/ and sink/registry/, as it shows libcurl. One thread owns each.
 */
#pragma once

#include "base/error.h"

#include <curl/curl.h>
#include <stdint.h>

struct post;

/* Starts libcurl; call it before making a multi handle. Any thread, any number of times. */
void post_prepare_library(void);

/* Sets what every request of ours has: its protocols, authorities and time limit. */
void post_set_transport(CURL *handle, int64_t timeout_ms);

/* A POST that follows no redirect. Neither URL nor body is copied; the body may be NULL. */
struct post *post_new(const char *url, const char *body, size_t size, int64_t timeout_ms);
void post_free(struct post *post);

typedef struct post owned_post;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(owned_post, post_free)

/* The value must have no control characters. Of the headers with one name, in any case, only the first is
 * sent. Without a content-type of its own, the request has none. */
void post_add_header(struct post *post, const char *name, const char *value);

/* Keeps `secret` out of what post_describe_failure says, should the receiver repeat it. */
void post_hide(struct post *post, const char *secret);

/* The handle to perform, once all headers are added. The post still owns it. */
CURL *post_handle(struct post *post);

/* The rest is for after the transfer. The status is 0 if there was no final answer. */
long post_status(const struct post *post);
bool post_is_acknowledged(const struct post *post);
int64_t post_retry_after_ms(const struct post *post);

/* Whether it failed for a shortage of our own, which `err` then names. */
bool post_met_shortage(const struct post *post, CURLcode result, struct error *err);

/* The status and the start of the response, or why there was none: printable UTF-8, freed with g_free. */
char *post_describe_failure(struct post *post, CURLcode result);
