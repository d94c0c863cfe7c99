/* The routes under /api/, each a call of ops/. Any thread. docs/page.md describes them. */
#pragma once

#include "admin/access.h"

struct api;

struct api *api_new(const struct settings *settings);
void api_free(struct api *api);

void api_answer(struct api *api, const struct visitor *visitor, const struct http_request *request,
                struct http_reply *reply);
