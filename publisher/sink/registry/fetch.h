/* Gets a schema, with those that it refers to, and compiles it. The client's thread. */
#pragma once

#include "encode/schema/schema.h"
#include "sink/registry/client.h"
#include "sink/registry/query.h"

/* Returns a reference, or fails as the client does. `known` is the last answer to the query, or NULL; while
 * that is still right, it is not compiled again. */
struct schema *registry_fetch(struct registry_client *client, const struct query *query, struct schema *known,
                              struct error *err);
