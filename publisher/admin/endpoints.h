/* What each route under /api/ does for one outbox. Any thread. docs/page.md describes them. */
#pragma once

#include "admin/access.h"
#include "admin/arguments.h"

struct db;

struct call {
    const struct endpoint *endpoint;
    const struct visitor *visitor;
    const char *id; /* what stands for the route's "*" */
    const api_arguments *arguments;
};

struct endpoint {
    const char *method;
    const char *path;
    unsigned arguments;

    /* As the work of an errand. An export gives {lines, next}, for the part that follows `after`. */
    json_t *(*run)(struct db *db, const struct settings *outbox, const struct call *call, struct error *err);
    int variant; /* tells apart the routes that share a function */
    bool is_export;
    const char *missing; /* the refusal if no outbox has what the id names */
    const char *missing_hint;
};

/* NULL if there is none. */
const struct endpoint *endpoints_find(const char *path);
