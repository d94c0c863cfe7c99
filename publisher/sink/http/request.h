/* A delivery as an HTTP request, and the answer as its verdict. For the HTTP sink's thread alone. */
#pragma once

#include "relay/delivery.h"
#include "sink/http/post.h"

struct request {
    struct delivery *delivery;
    struct post *post;
};

/* NULL if the delivery cannot be sent; it then has its verdict. */
struct request *request_new(struct delivery *delivery);
void request_free(struct request *request);

/* Gives the delivery its verdict. */
void request_judge(struct request *request, CURLcode result);
