/* Answers a call of one of admin/endpoints.h for the outboxes that it means. Any thread. */
#pragma once

#include "admin/access.h"

void api_answer(const struct settings *settings, const GPtrArray *pools, const struct visitor *visitor,
                const struct http_request *request, struct http_reply *reply);
