/* What is asked of a schema registry. Pure. */
#pragma once

#include "base/settings.h"

struct query {
    enum format format;
    int id;        /* of the schema; or 0, and then... */
    char *subject; /* ...its subject... */
    int version;   /* ...and version, which is 0 for the latest */
    char *message;
};

/* For the schema with that id, or with 0 for the one that the route names for `topic`. */
struct query query_of(const struct route *route, const char *topic, int id);
void query_clear(struct query *query);

typedef struct query owned_query;
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(owned_query, query_clear)

guint query_hash(const void *query);
gboolean query_equal(const void *one, const void *other);

/* Such as `version 2 of the subject "orders-value"`. Free it with g_free. */
char *query_describe(const struct query *query);
