/* The routes under /api/, each a call of ops/. Any thread. docs/page.md describes them. */
#pragma once

#include "admin/access.h"

void api_answer(const struct settings *settings, const GPtrArray *pools, const struct visitor *visitor,
                const struct http_request *request, struct http_reply *reply);
