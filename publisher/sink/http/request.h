/* Deliveries as an HTTP request, and the answer as a verdict. For the HTTP sink's thread alone. */
#pragma once

#include "relay/delivery.h"
#include "sink/http/post.h"

/* What a request came to, as far as its answer tells. The members are those of a delivery. */
struct outcome {
    enum verdict verdict;
    char *reason;
    int status;
    int64_t retry_after_ms;
};

/* The deliveries are of one route, and several only if that has a `batch`; `body` then holds their array, and
 * must outlive the request. NULL if they cannot be sent; `outcome` then says why. */
struct post *request_new(const GPtrArray *deliveries, GString *body, struct outcome *outcome);

struct outcome request_judge(struct post *post, CURLcode result);
