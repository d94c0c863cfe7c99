#include "sink/http/http.h"

#include "base/secret.h"

char *bearer_read(const struct route *route, struct error *err)
{
    g_autofree char *token = route->bearer_file ? secret_read_file("bearer_file", route->bearer_file, err)
                                                : g_strdup(route->bearer);

    if (!token)
        return NULL;

    const char *end = g_strstrip(token);
    while (g_ascii_isgraph(*end))
        end++;
    if (*token && !*end)
        return g_steal_pointer(&token);
    error_set(err, ERROR_FAILED, "the bearer token%s%s %s", route->bearer_file ? " in " : "",
              route->bearer_file ? route->bearer_file : "",
              *token ? "must be one word of printable ASCII" : "is empty");
    return NULL;
}
