#include "sink/registry/query.h"

struct query query_of(const struct route *route, const char *topic, int id)
{
    struct query query = {.format = route->format, .id = id, .message = g_strdup(route->message)};

    if (!id) {
        GString *subject = g_string_new(route->subject);

        g_string_replace(subject, "{topic}", topic, 0);
        query.subject = g_string_free(subject, FALSE);
        query.version = route->schema_version;
    }
    return query;
}

void query_clear(struct query *query)
{
    g_free(query->subject);
    g_free(query->message);
}

guint query_hash(const void *pointer)
{
    const struct query *query = pointer;

    return query->subject ? g_str_hash(query->subject) : (guint)query->id;
}

gboolean query_equal(const void *one, const void *other)
{
    const struct query *a = one;
    const struct query *b = other;

    return a->format == b->format && a->id == b->id && a->version == b->version &&
           g_strcmp0(a->subject, b->subject) == 0 && g_strcmp0(a->message, b->message) == 0;
}

char *query_describe(const struct query *query)
{
    if (query->id)
        return g_strdup_printf("schema %d", query->id);
    if (query->version)
        return g_strdup_printf("version %d of the subject \"%.300s\"", query->version, query->subject);
    return g_strdup_printf("the subject \"%.300s\"", query->subject);
}
