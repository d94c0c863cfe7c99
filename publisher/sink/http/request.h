/* A delivery as an HTTP request, and the answer as its verdict. For the HTTP sink's thread alone. */
#pragma once

#include "relay/delivery.h"
#include "sink/http/post.h"

/* NULL if the delivery cannot be sent; it then has its verdict. */
struct post *request_new(struct delivery *delivery);

/* Gives the delivery its verdict. */
void request_judge(struct delivery *delivery, struct post *post, CURLcode result);
