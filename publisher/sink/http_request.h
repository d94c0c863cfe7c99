/* A parcel as an HTTP request, and the answer as its verdict. For the HTTP sink's thread alone. */
#pragma once

#include "core/format.h"
#include "core/parcel.h"
#include "sink/http_post.h"

struct request {
    struct parcel *parcel;
    struct message message;
    struct post *post;
};

/* NULL if the parcel cannot be sent; it then has its verdict. */
struct request *request_new(struct parcel *parcel);
void request_free(struct request *request);

/* Gives the parcel its verdict. */
void request_judge(struct request *request, CURLcode result);
